rankweave_folder(session OBJECT
    SOURCES cpu_share.c io_counts.c module.c other_threads.c sampled_program.c sampling.c session.c
        sources.c
    USES rankweave_record)
