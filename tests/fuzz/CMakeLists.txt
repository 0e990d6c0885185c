# scripts/fuzz links these with libFuzzer. Other builds only compile them, so that they keep up.
file(GLOB fuzzers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_fuzzer.c)
string(REPLACE _fuzzer.c "" readers "${fuzzers}")
foreach(reader IN LISTS readers)
    set(sources ${reader}_fuzzer.c exercise.c
        "${PROJECT_SOURCE_DIR}/tools/analysis/diagnosis.c"
        "${PROJECT_SOURCE_DIR}/tools/analysis/standing.c"
        "${PROJECT_SOURCE_DIR}/tools/analysis/wait_graph.c")
    if(RANKWEAVE_SANITIZE MATCHES "fuzzer")
        add_executable(${reader}_fuzzer ${sources})
        target_link_options(${reader}_fuzzer PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${reader}_fuzzer OBJECT ${reader}_fuzzer.c exercise.c)
    endif()
    rankweave_compile(${reader}_fuzzer)
    target_link_libraries(${reader}_fuzzer PRIVATE rankweave_merging)
endforeach()
