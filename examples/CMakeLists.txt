set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

foreach(example annotations training_step)
    add_executable(${example} ${example}.c)
    rankweave_compile(${example})
    target_link_libraries(${example} PRIVATE rankweave::rankweave MPI::MPI_C Threads::Threads)
endforeach()
