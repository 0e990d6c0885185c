target_sources(rankweave_analysis PRIVATE
    blame.c
    collective_waits.c
    delays.c
    evidence.c
    postings.c
    rank_reading.c
    regions.c
    report.c
    report_text.c
    steps.c
    suspects.c
    tables.c
    timelines.c
    traffic.c
    verdict.c
    waits.c)
