add_library(rankweave-nvtx SHARED
    annotations.c domains.c injection.c other_tools.c payloads.c threads.c)
rankweave_shared_library(rankweave-nvtx)
set_target_properties(rankweave-nvtx PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(rankweave-nvtx SYSTEM PRIVATE "${NVTX_INCLUDE_DIR}")
target_compile_definitions(rankweave-nvtx PRIVATE NVTX_NO_IMPL)
target_link_libraries(rankweave-nvtx PRIVATE rankweave rankweave_base Threads::Threads
    ${CMAKE_DL_LIBS})
install(TARGETS rankweave-nvtx LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" NAMELINK_SKIP)
