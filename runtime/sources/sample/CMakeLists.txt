add_library(rankweave_sampling STATIC stream.c unwind.c waker.c)
rankweave_compile(rankweave_sampling)
target_link_libraries(rankweave_sampling PUBLIC rankweave_spool_format)
if(has_libdw)
    target_sources(rankweave_sampling PRIVATE frame_rules.c loaded_files.c)
    target_link_libraries(rankweave_sampling PUBLIC rankweave_libdw)
else()
    target_sources(rankweave_sampling PRIVATE frame_rules_none.c)
endif()

add_library(rankweave-sample MODULE
    escort.c glimpses.c harvest.c journal.c plan.c proc.c python_codes.c python_stack.c sampler.c
    threads.c)
rankweave_shared_library(rankweave-sample)
set_target_properties(rankweave-sample PROPERTIES SUFFIX ".so.${PROJECT_VERSION}")
target_link_libraries(rankweave-sample PRIVATE
    rankweave_sampling rankweave_cpython rankweave Threads::Threads)
install(TARGETS rankweave-sample LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
