rankweave_folder(analysis_gpu
    SOURCES activity.c collectives.c gpu_classes.c gpu_kernels.c gpu_summary.c kernel_matching.c
        kernel_name.c nccl_records.c
    USES rankweave_analysis_timelines)
