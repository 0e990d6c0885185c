target_sources(rankweave_analysis PRIVATE
    activity.c
    classify.c
    gpu_blame.c
    gpu_print.c
    gpu_report.c
    kernel_name.c
    meetings.c)
target_link_libraries(rankweave_analysis PUBLIC rankweave_merging)
