rankweave_folder(analysis_comparison
    SOURCES comparison.c efforts.c guilt.c phases.c region_excesses.c region_times.c replicas.c
        standings.c stretches.c suspects.c trimming.c
    USES rankweave_analysis_timelines m)
