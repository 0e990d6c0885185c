rankweave_folder(verdict
    SOURCES cores.c reasons.c reservations.c unseen_threads.c verdict.c whole_run_history.c
    USES rankweave_analysis)
