cmake_minimum_required(VERSION 3.16)
project(rankweave VERSION 0.2.0 LANGUAGES C
    DESCRIPTION "Turns an MPI job into one merged, labelled, clock-aligned trace")

include(GNUInstallDirs)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(RANKWEAVE_WITH_MPI "Build the MPI wrappers; without them 'run' records no MPI call" ON)
option(RANKWEAVE_WITH_ISAL "Compress with ISA-L where it is found" ON)
option(RANKWEAVE_BUILD_TESTS "Build the examples, tests and benchmarks" ${is_top_level})
option(RANKWEAVE_WERROR "Treat warnings as errors" OFF)
set(RANKWEAVE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(is_top_level AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)
include(cmake/MpiInterfaces.cmake)

add_subdirectory(runtime)
add_subdirectory(mpi)
add_subdirectory(tools)
include(cmake/Install.cmake)
if(is_top_level)
    include(cmake/Packaging.cmake)
endif()

if(RANKWEAVE_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
    if(RANKWEAVE_WITH_MPI)
        add_subdirectory(examples)
    endif()
endif()
