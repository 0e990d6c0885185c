add_executable(rankweave-cli
    collect.c
    diff.c
    info.c
    inputs.c
    main.c
    merge.c
    merge_summary.c
    offline.c
    option_values.c
    preload.c
    query.c
    question.c
    report.c
    run.c
    run_opening.c
    spool_families.c
    spool_opening.c
    spool_set.c
    spool_sync.c
    status.c)
add_executable(rankweave::cli ALIAS rankweave-cli)
rankweave_compile(rankweave-cli)
set_target_properties(rankweave-cli PROPERTIES OUTPUT_NAME rankweave EXPORT_NAME cli)
target_include_directories(rankweave-cli PRIVATE "${PROJECT_SOURCE_DIR}/tools")
target_compile_definitions(rankweave-cli PRIVATE
    LIBRARY_FOLDER_FROM_PROGRAM="${library_folder_from_program}"
    RECORDER_LIBRARY="librankweave.so.0"
    WRAPPER_LIBRARY="librankweave-mpi.so.0")
target_link_libraries(rankweave-cli PRIVATE rankweave_analysis rankweave_merging rankweave_clock)
target_include_directories(rankweave-cli SYSTEM PRIVATE "${JANSSON_INCLUDE_DIR}")
