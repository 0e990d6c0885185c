rankweave_folder(nccl
    SOURCES gpu_clock.c joining.c members.c nccl_reader.c overrun.c progress.c schedule.c slip.c
    USES rankweave_import rankweave_spool_reader rankweave_team)
