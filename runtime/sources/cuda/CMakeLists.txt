add_library(rankweave-cuda SHARED
    anchors.c
    context.c
    driver.c
    losses.c
    properties.c
    spans.c
    timings.c)
add_library(rankweave::cuda ALIAS rankweave-cuda)
rankweave_shared_library(rankweave-cuda)
set_target_properties(rankweave-cuda PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME cuda)
target_include_directories(rankweave-cuda SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}")
target_link_libraries(rankweave-cuda
    PUBLIC rankweave PRIVATE rankweave_spool_format Threads::Threads ${CMAKE_DL_LIBS})
