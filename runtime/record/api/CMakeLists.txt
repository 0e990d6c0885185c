rankweave_folder(api OBJECT
    SOURCES control.c events.c invitation.c locks.c note.c old_nccl.c span.c
    USES rankweave_export)
