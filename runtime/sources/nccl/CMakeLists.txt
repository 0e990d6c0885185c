option(RANKWEAVE_WITH_NCCL "Build the NCCL plugin, which needs neither NCCL nor CUDA to build" ON)
if(NOT RANKWEAVE_WITH_NCCL)
    return()
endif()

# NCCL finds a library of this name by NCCL_PROFILER_PLUGIN=rankweave.
add_library(nccl-profiler-rankweave MODULE mask.c plugin.c texts.c work_count.c)
rankweave_shared_library(nccl-profiler-rankweave)
target_link_libraries(nccl-profiler-rankweave PRIVATE
    rankweave rankweave_base Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS nccl-profiler-rankweave LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
