rankweave_folder(analysis_gpu
    SOURCES activity.c blocking.c gpu_classes.c gpu_kernels.c gpu_summary.c group_guessing.c
        kernel_matching.c kernel_name.c message_matching.c nccl_records.c operations.c part_rows.c
        profile_timeline.c profile_window.c profiled_part.c
    USES rankweave_analysis_timelines)
