add_library(rankweave_merging STATIC
    alignment.c
    authorship.c
    captures.c
    collective_fit.c
    collectives.c
    discovery.c
    file_name.c
    joining.c
    loading.c
    markers.c
    numbering.c
    placed_reader.c
    placing.c
    progress.c
    statements.c
    top_level_keys.c
    trace_file.c
    trace_set.c)
rankweave_compile(rankweave_merging)
target_include_directories(rankweave_merging PUBLIC "${PROJECT_SOURCE_DIR}/tools")
target_include_directories(rankweave_merging SYSTEM PUBLIC "${JANSSON_INCLUDE_DIR}")
target_link_libraries(rankweave_merging PUBLIC rankweave_trace)
