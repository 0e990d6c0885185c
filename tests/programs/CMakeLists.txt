# Programs that the end-to-end tests run. Each *.c is an MPI program that may also record spans.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_custom_target(test-programs DEPENDS rankweave-cli rankweave-mpi)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(test_program_${name} "${source}")
    add_dependencies(test-programs test_program_${name})
    rankweave_compile(test_program_${name})
    # GCC takes MPICH's MPI_STATUSES_IGNORE for an array without room.
    set(quiet $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
    target_compile_options(test_program_${name} PRIVATE ${quiet})
    set_target_properties(test_program_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_options(test_program_${name} PRIVATE LINKER:--as-needed ${quiet})
    target_link_libraries(test_program_${name} PRIVATE
        rankweave::rankweave MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()
