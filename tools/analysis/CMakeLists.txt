add_library(rankweave_analysis STATIC blame.c diagnosis.c run.c standing.c wait_graph.c)
rankweave_compile(rankweave_analysis)
target_include_directories(rankweave_analysis PUBLIC "${PROJECT_SOURCE_DIR}/tools")
target_include_directories(rankweave_analysis SYSTEM PUBLIC "${JANSSON_INCLUDE_DIR}")
target_link_libraries(rankweave_analysis PUBLIC rankweave_trace)

foreach(part gpu html query report)
    add_subdirectory(../${part} ${part})
endforeach()
