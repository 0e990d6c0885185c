rankweave_folder(query
    SOURCES answer.c cell_text.c collective_topics.c comparison.c distribution.c filter.c groups.c
        lock_topics.c memory_topics.c point_topics.c run_topics.c sample_topics.c
        scheduling_topics.c script_rows.c table.c topics.c walk.c zone_topics.c
    USES rankweave_analysis rankweave_pipeline m)
