rankweave_folder(analysis
    SOURCES activity.c analysis.c arrivals.c blame.c collectives.c costs.c critical_path.c delays.c
        evidence.c gpu_classes.c gpu_kernels.c gpu_summary.c kernel_matching.c kernel_name.c
        last_arrivals.c mpi_calls.c mpi_dependencies.c nccl_records.c profile.c regions.c run.c
        steps.c suspects.c timeline.c timelines.c totals.c traffic.c verdict.c waits.c
    USES rankweave_import rankweave_team)
