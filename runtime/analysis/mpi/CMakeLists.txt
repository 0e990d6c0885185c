rankweave_folder(analysis_mpi
    SOURCES call_log.c
        mpi_calls.c mpi_collectives.c mpi_gaps.c mpi_pass.c mpi_polls.c mpi_requests.c
        mpi_windows.c starvation.c steps.c totals.c traffic.c
    USES rankweave_analysis_timelines)
