rankweave_folder(analysis_replay
    SOURCES replay.c replay_steps.c replayer.c
    USES rankweave_analysis_comparison)
