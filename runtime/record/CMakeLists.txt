rankweave_folder(record OBJECT
    SOURCES allowance.c arguments.c ending.c kept_spools.c sampled_program.c spool_access.c state.c control.c cpu_share.c destination.c error_stream.c events.c export.c
        facts.c family.c flight.c images.c invitation.c loader.c locks.c mirror.c module.c note.c
        old_nccl.c open_array.c ring.c sampling.c session.c sites.c sources.c span.c spool.c
        spool_writer.c stacks.c unwinder.c
    USES rankweave_spool_reader)

add_library(rankweave SHARED)
add_library(rankweave::rankweave ALIAS rankweave)
rankweave_shared_library(rankweave)
set_target_properties(rankweave PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(rankweave INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(rankweave PRIVATE rankweave_record rankweave_clock)
