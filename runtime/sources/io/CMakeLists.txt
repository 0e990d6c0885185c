# The library that `run --io` preloads.
add_library(rankweave-io MODULE
    descriptors.c file_calls.c interposing.c own_threads.c posix_calls.c renumbering.c
    stream_calls.c streams.c)
rankweave_shared_library(rankweave-io)
set_target_properties(rankweave-io PROPERTIES SUFFIX ".so.${PROJECT_VERSION}")
# A cancelled thread unwinds through us.
target_compile_options(rankweave-io PRIVATE -fasynchronous-unwind-tables)
target_link_libraries(rankweave-io PRIVATE rankweave_spool_format rankweave ${CMAKE_DL_LIBS})
install(TARGETS rankweave-io LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
