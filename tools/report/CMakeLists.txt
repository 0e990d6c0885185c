add_subdirectory(html)
rankweave_folder(report
    SOURCES contrast.c cores.c flame.c frames.c gates.c gpu_print.c gpu_report.c
        io_report.c openmp_report.c site_report.c
        reasons.c report.c report_lines.c report_text.c reservations.c tables.c
    USES rankweave_cpython rankweave_query)
target_sources(rankweave_report PRIVATE openmp_summary.c unseen_threads.c)
