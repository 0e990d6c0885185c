include_directories("${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
add_subdirectory(interfaces)
if(NOT RANKWEAVE_WITH_MPI)
    return()
endif()

# All interfaces share one list of functions, so each also wraps what only newer releases have.
set(prototype_files ${mpi_prototype_files} "${CMAKE_CURRENT_SOURCE_DIR}/wrappers/mpi_4.txt")
add_custom_command(OUTPUT function_list.inc wrappers.inc
    COMMAND "${CMAKE_COMMAND}" "-DTABLE=${CMAKE_CURRENT_SOURCE_DIR}/wrappers/functions.h"
        "-DPROTOTYPES=${prototype_files}" -DFOLDER=.
        -P "${CMAKE_CURRENT_SOURCE_DIR}/wrappers/generate_wrappers.cmake"
    DEPENDS wrappers/functions.h wrappers/generate_wrappers.cmake ${prototype_files}
    VERBATIM)
add_custom_target(rankweave-mpi-tables DEPENDS function_list.inc wrappers.inc)

add_library(rankweave-mpi SHARED)
add_library(rankweave::mpi ALIAS rankweave-mpi)
rankweave_shared_library(rankweave-mpi)
set_target_properties(rankweave-mpi PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME mpi)
target_link_libraries(rankweave-mpi PUBLIC rankweave)
foreach(folder entry roll host)
    add_subdirectory(${folder})
    add_dependencies(rankweave_mpi_${folder} rankweave-mpi-tables)
    target_link_libraries(rankweave-mpi PRIVATE rankweave_mpi_${folder})
endforeach()
# A Fortran program names no function of ours, so --as-needed would drop us. And since we define
# all that a C program calls, it would drop the MPI, which tells us what handles the program has.
target_link_options(rankweave-mpi INTERFACE
    "LINKER:--no-as-needed,$<TARGET_LINKER_FILE:rankweave::mpi>")

# These folders include mpi.h, so they are compiled for each interface. None is linked to its MPI.
add_custom_target(rankweave-wrappers)
foreach(interface IN LISTS mpi_interfaces)
    set(module rankweave-wrappers-${interface})
    rankweave_mpi_module(rankweave-wrappers ${interface})
    add_dependencies(${module} rankweave-mpi-tables)
    add_dependencies(rankweave-wrappers ${module})
    target_link_libraries(${module} PRIVATE rankweave-mpi rankweave_model rankweave_off_cpu)
    target_sources(${module} PRIVATE
        library/library.c
        calls/call.c calls/callers.c calls/comms.c calls/completion.c calls/groups.c calls/hidden.c
        calls/libraries.c calls/partners.c calls/polls.c calls/sessions.c calls/sizes.c
        calls/unseen.c calls/visibility.c
        job/clock_sync.c job/gather.c job/lifecycle.c job/rank_team.c job/resync.c job/roll_call.c
        job/sessions_job.c
        wrappers/wrappers.c)
endforeach()
set_source_files_properties(wrappers/wrappers.c PROPERTIES COMPILE_OPTIONS -fexceptions)
