rankweave_folder(mpi_calls OBJECT
    SOURCES call.c callers.c comms.c completion.c groups.c hidden.c libraries.c partners.c
        polls.c sizes.c unseen.c visibility.c
    USES rankweave_mpi_library rankweave_model rankweave_off_cpu rankweave)
