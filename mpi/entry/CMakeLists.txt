rankweave_folder(mpi_entry OBJECT
    SOURCES bindings.c choice.c jumps.c loaded_file.c lookups.c search.c state.c
        "${PROJECT_SOURCE_DIR}/runtime/record/off_cpu/thread_state.c"
    USES rankweave_mpi_interfaces rankweave)
# The optimiser of a whole program does not see what assembly defines and uses.
set_source_files_properties(jumps.c PROPERTIES COMPILE_OPTIONS -fno-lto)
