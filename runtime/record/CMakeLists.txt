rankweave_folder(record OBJECT
    SOURCES allowance.c arguments.c chunk_queue.c error_stream.c facts.c family.c file_names.c
        flight.c images.c loader.c mirror.c mixed_stack.c python.c python_places.c read_back.c ring.c
        sites.c spool.c spool_access.c spool_writer.c stacks.c state.c unwinder.c waypoints.c
    USES rankweave_cpython rankweave_spool_reader)
add_subdirectory(session)
add_subdirectory(export)
add_subdirectory(api)
add_subdirectory(off_cpu)

add_library(rankweave SHARED)
add_library(rankweave::rankweave ALIAS rankweave)
rankweave_shared_library(rankweave)
set_target_properties(rankweave PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(rankweave INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(rankweave PRIVATE
    rankweave_api rankweave_export rankweave_session rankweave_record rankweave_clock)
