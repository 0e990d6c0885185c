rankweave_folder(query
    SOURCES answer.c cell_text.c collective_topics.c comparison.c distribution.c file_use.c filter.c
        gpu_gaps.c gpu_topics.c groups.c launches.c lock_topics.c memory_topics.c point_topics.c
        run_topics.c sample_topics.c scheduling_topics.c script_rows.c steady_name.c table.c
        analysis_threads.c call_ledger.c io_topics.c openmp_topics.c site_topics.c summed_sites.c
        topics.c torch_arguments.c torch_collectives.c walk.c zone_topics.c
    USES rankweave_analysis rankweave_pipeline m)
target_sources(rankweave_query PRIVATE openmp_times.c)
