# Programs that the end-to-end tests run. Each *.c may use MPI, and record spans.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_custom_target(test-programs DEPENDS rankweave-cli rankweave-sample)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    file(READ "${source}" text)
    if(NOT RANKWEAVE_WITH_MPI AND text MATCHES "[<\"](mpi|expect|ledger)\\.h" AND NOT text MATCHES "HAS_MPI")
        continue()
    endif()
    add_executable(test_program_${name} "${source}")
    add_dependencies(test-programs test_program_${name})
    rankweave_compile(test_program_${name})
    # GCC takes MPICH's MPI_STATUSES_IGNORE for an array without room.
    set(quiet $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
    target_compile_options(test_program_${name} PRIVATE ${quiet})
    set_target_properties(test_program_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_options(test_program_${name} PRIVATE LINKER:--as-needed ${quiet})
    target_link_libraries(test_program_${name} PRIVATE
        rankweave::rankweave Threads::Threads ${CMAKE_DL_LIBS} m)
    if(RANKWEAVE_WITH_MPI)
        add_dependencies(test-programs rankweave-wrappers)
        target_compile_definitions(test_program_${name} PRIVATE HAS_MPI)
        target_link_libraries(test_program_${name} PRIVATE MPI::MPI_C)
    endif()
endforeach()
# Its callback needs a tail call.
set_source_files_properties(lifetimes.c PROPERTIES COMPILE_OPTIONS -O2)
