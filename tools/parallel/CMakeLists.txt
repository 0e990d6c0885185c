rankweave_folder(parallel
    SOURCES orders.c packing.c parallel.c remote_reader.c shared_spools.c shared_traces.c shelves.c
        tasks.c
    USES rankweave_input rankweave_mpi_commands)
