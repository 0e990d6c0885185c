add_subdirectory(timelines)
add_subdirectory(waits)
add_subdirectory(mpi)
add_subdirectory(gpu)
add_subdirectory(comparison)
add_subdirectory(replay)
rankweave_folder(analysis
    SOURCES analysis.c diagnosis.c doubts.c findings.c parties.c site_costs.c subjects.c
        unseen_io.c
    USES rankweave_analysis_gpu rankweave_analysis_mpi rankweave_analysis_replay
        rankweave_analysis_waits)
