# What `run --openmp` preloads. It is linked to no OpenMP runtime.
add_library(rankweave-openmp MODULE
    binding.c extent.c gomp.c gomp_tasks.c loaded_file.c ompt.c places.c spans.c)
rankweave_shared_library(rankweave-openmp)
set_target_properties(rankweave-openmp PROPERTIES SUFFIX ".so.${PROJECT_VERSION}")
# The program's code runs on top of ours, and may unwind the stack.
target_compile_options(rankweave-openmp PRIVATE -fasynchronous-unwind-tables)
target_link_libraries(rankweave-openmp PRIVATE rankweave rankweave_base ${CMAKE_DL_LIBS})
install(TARGETS rankweave-openmp LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
