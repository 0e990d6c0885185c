add_executable(rankweave-collect main.c)
rankweave_compile(rankweave-collect)
add_dependencies(rankweave-product rankweave-collect)
set_target_properties(rankweave-collect PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_link_options(rankweave-collect PRIVATE LINKER:--as-needed)
target_link_libraries(rankweave-collect PRIVATE rankweave_output rankweave_spool_reader MPI::MPI_C)
