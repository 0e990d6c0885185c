rankweave_folder(team
    SOURCES mail.c parallel.c thread_team.c
    USES rankweave_base)
