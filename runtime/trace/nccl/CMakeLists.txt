target_sources(rankweave_trace PRIVATE
    functions.c
    gpu_clock.c
    joining.c
    members.c
    nccl_reader.c
    schedule.c)
