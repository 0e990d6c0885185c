rankweave_folder(analysis_timelines
    SOURCES blame.c left_out.c regions.c run.c thread_use.c timeline.c timelines.c what_if.c
    USES rankweave_import rankweave_pipeline)
