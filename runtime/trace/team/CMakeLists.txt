rankweave_folder(team
    SOURCES parallel.c thread_team.c
    USES rankweave_base)
