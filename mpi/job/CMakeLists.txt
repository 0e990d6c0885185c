rankweave_folder(mpi_job OBJECT
    SOURCES clock_sync.c process_exit.c gather.c lifecycle.c pmi_roll.c pmix_roll.c rank_team.c
        resync.c roll.c roll_call.c
    USES rankweave_mpi_calls rankweave_host)
