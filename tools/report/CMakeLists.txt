add_subdirectory(html)
rankweave_folder(report
    SOURCES contrast.c flame.c frames.c gates.c gpu_print.c gpu_report.c io_report.c
        openmp_report.c openmp_summary.c report.c report_lines.c report_text.c sampled_reasons.c
        site_report.c tables.c
    USES rankweave_cpython rankweave_query rankweave_verdict)
