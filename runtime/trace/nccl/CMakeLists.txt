target_sources(rankweave_trace PRIVATE
    gpu_clock.c
    joining.c
    members.c
    nccl_reader.c
    progress.c
    schedule.c
    slip.c)
