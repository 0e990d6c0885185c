rankweave_folder(analysis
    SOURCES activity.c blame.c classify.c collective_waits.c collectives.c delays.c evidence.c
        gpu_blame.c kernel_name.c meetings.c nccl_lanes.c nccl_waits.c postings.c rank_reading.c
        regions.c run.c steps.c suspects.c timelines.c traffic.c verdict.c waits.c
    USES rankweave_import rankweave_team)
