rankweave_folder(analysis_waits
    SOURCES arrivals.c costs.c critical_path.c cropping.c delays.c evidence.c last_arrivals.c
        parts.c profile.c senders.c signals.c waits.c
    USES rankweave_analysis_timelines m)
