/* What librankweave-mpi shares with the module of wrappers that it loads. */
#ifndef RANKWEAVE_MPI_ENTRY_STATE_H
#define RANKWEAVE_MPI_ENTRY_STATE_H

#include "mpi/entry/search.h"

#include <stdint.h>

struct wrapper_module {
    function_table wrappers;
    void (*start)(const struct found_mpi *mpi, void *library);
    void (*forget_callers)(void);
    /* At the exit in STAGE_SESSIONS. False if the program has left MPI open. */
    bool (*end_sessions)(void);
};

#define WRAPPER_MODULE_ENTRY "rankweave_private_wrapper_module"

enum mpi_stage {
    STAGE_BEFORE_INIT,
    STAGE_UNTRACED,
    STAGE_SESSIONS, /* the program began with MPI_Session_init; this lasts until its exit */
    STAGE_RUNNING,
    STAGE_FINALIZING,
    STAGE_DONE
};

extern enum mpi_stage mpi_stage PRIVATE_EXPORT(mpi_stage);

/* A library that is loaded late takes its quick thread-local variables from a small reserve, which
 * the program's own libraries may need. So the module has none of its own. */
enum {
    POLL_RUN_SIZE = 320 /* room for calls/polls.h */
};

struct stack_part {
    uintptr_t low, high;
};

/* For calls/callers.c. */
extern FAST_THREAD_LOCAL struct stack_part climbed PRIVATE_EXPORT(climbed);

#endif
