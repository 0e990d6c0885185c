add_executable(training_step training_step.c)
rankweave_compile(training_step)
set_target_properties(training_step PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(training_step PRIVATE rankweave::rankweave MPI::MPI_C)
