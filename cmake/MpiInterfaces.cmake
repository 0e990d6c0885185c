# Finds the binary interfaces of MPI that this build serves, and lists them in `mpi_interfaces`:
# openmpi, mpich, standard, or other for an MPI that has none of those. The first is that of
# MPI_C_COMPILER. For each there are:
#
#   mpi_flags_NAME     what its mpi.h is compiled with
#   mpi_library_NAME   the path of its library, by its soname
#   mpi_release_NAME   the release that the header is of
#
# `mpi_prototype_files` has the preprocessed header of every MPI, also of a second one of a kind.
set(RANKWEAVE_MORE_MPIS "" CACHE STRING "The mpicc of each further MPI to serve, as a list")
option(RANKWEAVE_FIND_MPIS "Also serve the MPIs that are installed beside the first one" ON)

set(mpi_interfaces "")
set(mpi_prototype_files "")
set(mpi_probe "${PROJECT_BINARY_DIR}/mpi/probe.c")
file(WRITE "${mpi_probe}" [[
#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif
#if defined(OPEN_MPI)
rankweave_interface openmpi OMPI_MAJOR_VERSION OMPI_MINOR_VERSION;
#elif defined(MPICH_NUMVERSION)
rankweave_interface mpich MPICH_VERSION;
#elif defined(MPI_ABI_VERSION) && MPI_ABI_VERSION == 1
rankweave_interface standard MPI_VERSION MPI_SUBVERSION;
#elif MPI_VERSION >= 3
rankweave_interface other MPI_VERSION MPI_SUBVERSION;
#endif
]])

# The name does not tell which of them is the MPI: Cray's libmpi_gtl_cuda is none.
function(rankweave_pick_mpi_library candidates result)
    set(${result} "" PARENT_SCOPE)
    foreach(library IN LISTS candidates)
        execute_process(COMMAND "${CMAKE_OBJDUMP}" -T -p "${library}" OUTPUT_VARIABLE text ERROR_QUIET)
        if(text MATCHES " \\.text[^\n]* PMPI_Init\n")
            get_filename_component(library "${library}" REALPATH)
            get_filename_component(folder "${library}" DIRECTORY)
            if(text MATCHES "SONAME +([^ \n]+)")
                set(library "${folder}/${CMAKE_MATCH_1}")
            endif()
            set(${result} "${library}" PARENT_SCOPE)
            return()
        endif()
    endforeach()
endfunction()

# Sets `mpi_problem`, which is "" if it has worked.
macro(rankweave_add_mpi flags libraries)
    rankweave_pick_mpi_library("${libraries}" library)
    execute_process(COMMAND "${CMAKE_C_COMPILER}" ${flags} -E -P "${mpi_probe}"
        OUTPUT_VARIABLE header ERROR_QUIET)
    set(mpi_problem "")
    if(NOT library)
        set(mpi_problem "it has no shared library")
    elseif(NOT header MATCHES "rankweave_interface ([a-z]+)[ \n]+([^;]*);")
        set(mpi_problem "it has no mpi.h of version 3 or later")
    else()
        set(interface ${CMAKE_MATCH_1})
        string(REGEX MATCHALL "[0-9]+" numbers "${CMAKE_MATCH_2}")
        if(NOT interface IN_LIST mpi_interfaces)
            list(APPEND mpi_interfaces ${interface})
            set(mpi_flags_${interface} ${flags})
            set(mpi_library_${interface} "${library}")
            list(JOIN numbers . mpi_release_${interface})
        endif()
        # Named by its content, so that a build runs again only when that has changed.
        string(MD5 digest "${header}")
        set(prototypes "${PROJECT_BINARY_DIR}/mpi/${digest}.i")
        if(NOT EXISTS "${prototypes}")
            file(WRITE "${prototypes}" "${header}")
        endif()
        list(APPEND mpi_prototype_files "${prototypes}")
    endif()
endmacro()

# FindMPI knows only one MPI. The compiler wrappers of the others all answer to -show.
function(rankweave_ask_mpicc mpicc flags_result libraries_result)
    execute_process(COMMAND "${mpicc}" -show OUTPUT_VARIABLE command ERROR_QUIET)
    separate_arguments(words UNIX_COMMAND "${command}")
    set(flags "")
    set(folders "")
    set(libraries "")
    foreach(word IN LISTS words)
        if(word MATCHES "^-I(.+)")
            list(APPEND flags "-isystem${CMAKE_MATCH_1}")
        elseif(word MATCHES "^-D.")
            list(APPEND flags "${word}")
        elseif(word MATCHES "^-L(.+)")
            list(APPEND folders "${CMAKE_MATCH_1}")
        elseif(word MATCHES "^-l(.+)")
            set(file "lib${CMAKE_MATCH_1}.so")
            foreach(folder IN LISTS folders CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
                list(APPEND libraries "${folder}/${file}")
            endforeach()
        endif()
    endforeach()
    set(${flags_result} "${flags}" PARENT_SCOPE)
    set(${libraries_result} "${libraries}" PARENT_SCOPE)
endfunction()

# Debian gives each MPI's mpicc a name of its own. The standard interface has mpicc_abi.
function(rankweave_list_installed_mpiccs result)
    string(REPLACE ":" ";" folders "$ENV{PATH}")
    foreach(mpicc IN LISTS MPI_C_COMPILER RANKWEAVE_MORE_MPIS)
        get_filename_component(folder "${mpicc}" DIRECTORY)
        list(APPEND folders ${folder})
    endforeach()
    set(found "")
    foreach(folder IN LISTS folders)
        foreach(name mpicc.openmpi mpicc.mpich mpicc_abi)
            if(EXISTS "${folder}/${name}")
                get_filename_component(real_folder "${folder}" REALPATH)
                list(APPEND found "${real_folder}/${name}")
            endif()
        endforeach()
    endforeach()
    list(REMOVE_DUPLICATES found)
    set(${result} "${found}" PARENT_SCOPE)
endfunction()

if(NOT RANKWEAVE_WITH_MPI)
    return()
endif()

find_package(MPI 3.0 COMPONENTS C)
if(NOT MPI_C_FOUND)
    message(FATAL_ERROR "No MPI of version 3 or later was found. Install one (on Debian and "
        "Ubuntu, libopenmpi-dev), name its mpicc with -DMPI_C_COMPILER=PATH, or do without it "
        "with -DRANKWEAVE_WITH_MPI=OFF.")
endif()
if(NOT MPI_C_LIBRARIES)
    # A compiler that is itself an MPI wrapper lists no libraries, but it can find them.
    find_library(MPI_SHARED_LIBRARY NAMES mpi mpich HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
endif()
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE folder_flags)
list(TRANSFORM MPI_C_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE definition_flags)
rankweave_add_mpi("${folder_flags};${definition_flags}" "${MPI_C_LIBRARIES};${MPI_SHARED_LIBRARY}")
if(mpi_problem)
    message(FATAL_ERROR "The MPI cannot be used: ${mpi_problem}. If it has one, name it with "
        "-DMPI_SHARED_LIBRARY=FILE.")
endif()

set(installed_mpiccs "")
if(RANKWEAVE_FIND_MPIS AND NOT CMAKE_CROSSCOMPILING)
    rankweave_list_installed_mpiccs(installed_mpiccs)
endif()
foreach(mpicc IN LISTS RANKWEAVE_MORE_MPIS installed_mpiccs)
    rankweave_ask_mpicc("${mpicc}" its_flags its_libraries)
    rankweave_add_mpi("${its_flags}" "${its_libraries}")
    if(mpi_problem AND mpicc IN_LIST RANKWEAVE_MORE_MPIS)
        message(FATAL_ERROR "The MPI of ${mpicc} cannot be used: by its answer to -show, ${mpi_problem}.")
    endif()
endforeach()
list(REMOVE_DUPLICATES mpi_prototype_files)
message(STATUS "MPI interfaces: ${mpi_interfaces}")
