rankweave_folder(compare
    SOURCES difference.c difference_text.c figures.c pairing.c sampled_functions.c scaling.c
        scaling_text.c summary.c time_limits.c
    USES rankweave_report rankweave_terminal)
