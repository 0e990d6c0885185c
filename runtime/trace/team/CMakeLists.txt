rankweave_folder(team
    SOURCES helper.c mail.c parallel.c team.c thread_team.c
    USES rankweave_base)
