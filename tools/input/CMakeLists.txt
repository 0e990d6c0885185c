add_subdirectory(traces)
rankweave_folder(input
    SOURCES archives.c description.c inputs.c offline.c output_guard.c run_opening.c spool_families.c
        spool_nccl.c spool_opening.c spool_runs.c spool_set.c spool_sync.c
    USES rankweave_input_traces rankweave_closing rankweave_otf2)
target_sources(rankweave_input PRIVATE $<TARGET_OBJECTS:rankweave_clock>)
