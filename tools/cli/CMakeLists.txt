add_executable(rankweave-cli
    main.c
    merge.c
    preload.c
    run.c
    spool_search.c
    spool_set.c)
add_executable(rankweave::cli ALIAS rankweave-cli)
rankweave_compile(rankweave-cli)
set_target_properties(rankweave-cli PROPERTIES OUTPUT_NAME rankweave EXPORT_NAME cli)
target_include_directories(rankweave-cli PRIVATE "${PROJECT_SOURCE_DIR}/tools")
target_compile_definitions(rankweave-cli PRIVATE
    LIBRARY_FOLDER_FROM_PROGRAM="${library_folder_from_program}"
    WRAPPER_LIBRARY="librankweave-mpi.so.0")
target_link_libraries(rankweave-cli PRIVATE rankweave_trace)
