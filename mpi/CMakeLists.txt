# The wrappers are compiled against mpi.h but not linked to MPI, so they need its name at run time.
foreach(library IN LISTS MPI_C_LIBRARIES)
    if(NOT mpi_library AND library MATCHES "\\.so[^/]*$")
        # The name does not tell: Cray's libmpi_gtl_cuda is no MPI.
        execute_process(COMMAND "${CMAKE_OBJDUMP}" -T "${library}" OUTPUT_VARIABLE symbols ERROR_QUIET)
        if(symbols MATCHES " \\.text[^\n]* PMPI_Init\n")
            get_filename_component(mpi_library "${library}" REALPATH)
        endif()
    endif()
endforeach()
if(NOT mpi_library)
    # A compiler that is itself an MPI wrapper lists no libraries, but it can find them.
    find_library(MPI_SHARED_LIBRARY NAMES mpi mpich HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
    if(NOT MPI_SHARED_LIBRARY MATCHES "\\.so")
        message(FATAL_ERROR "found no shared MPI library; name it with -DMPI_SHARED_LIBRARY=FILE")
    endif()
    get_filename_component(mpi_library "${MPI_SHARED_LIBRARY}" REALPATH)
endif()
execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${mpi_library}" OUTPUT_VARIABLE headers)
if(headers MATCHES "SONAME +([^ \n]+)")
    set(mpi_soname "${CMAKE_MATCH_1}")
else()
    get_filename_component(mpi_soname "${mpi_library}" NAME)
endif()
get_filename_component(mpi_folder "${mpi_library}" DIRECTORY)

file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/prototypes.c" [[
#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif
]])
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND "-I" OUTPUT_VARIABLE mpi_include_flags)
add_custom_command(OUTPUT function_list.inc wrappers.inc
    COMMAND "${CMAKE_C_COMPILER}" ${mpi_include_flags} -E -P prototypes.c -o prototypes.i
    COMMAND "${CMAKE_COMMAND}" "-DTABLE=${CMAKE_CURRENT_SOURCE_DIR}/wrappers/functions.h"
        -DPROTOTYPES=prototypes.i -DFOLDER=.
        -P "${CMAKE_CURRENT_SOURCE_DIR}/wrappers/generate_wrappers.cmake"
    DEPENDS wrappers/functions.h wrappers/generate_wrappers.cmake
    VERBATIM)

add_custom_target(rankweave-mpi-tables DEPENDS function_list.inc wrappers.inc)

include_directories("${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
include_directories(SYSTEM ${MPI_C_INCLUDE_DIRS})
foreach(folder library calls job wrappers)
    add_subdirectory(${folder})
    add_dependencies(rankweave_mpi_${folder} rankweave-mpi-tables)
endforeach()

add_library(rankweave-mpi SHARED)
add_library(rankweave::mpi ALIAS rankweave-mpi)
rankweave_shared_library(rankweave-mpi)
set_target_properties(rankweave-mpi PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME mpi)
target_link_libraries(rankweave-mpi PUBLIC rankweave
    PRIVATE rankweave_mpi_library rankweave_mpi_calls rankweave_mpi_job rankweave_mpi_wrappers)
# A Fortran program names no function of ours, so --as-needed would drop us.
target_link_options(rankweave-mpi INTERFACE
    "LINKER:--push-state,--no-as-needed,$<TARGET_LINKER_FILE:rankweave::mpi>,--pop-state")
