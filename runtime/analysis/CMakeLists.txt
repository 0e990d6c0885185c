rankweave_folder(analysis
    SOURCES activity.c analysis.c arrivals.c blame.c collectives.c comparison.c costs.c
        critical_path.c cropping.c delays.c diagnosis.c doubts.c efforts.c evidence.c findings.c
        gpu_classes.c gpu_kernels.c gpu_summary.c guilt.c kernel_matching.c kernel_name.c
        last_arrivals.c left_out.c mpi_calls.c mpi_collectives.c mpi_gaps.c mpi_polls.c
        mpi_requests.c mpi_windows.c nccl_records.c parties.c phases.c profile.c region_excesses.c
        region_times.c regions.c replay.c replay_steps.c replayer.c replicas.c run.c signals.c
        standings.c starvation.c steps.c stretches.c subjects.c suspects.c timeline.c timelines.c totals.c
        traffic.c trimming.c verdict.c waits.c what_if.c
    USES rankweave_import rankweave_pipeline)
