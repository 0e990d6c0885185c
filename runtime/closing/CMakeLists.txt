rankweave_folder(closing
    SOURCES closing_verdict.c host_names.c own_share.c plan.c
    USES rankweave_assembly rankweave_verdict)
