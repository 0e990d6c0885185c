/* The part of OpenMP's interface for tools that we use, so that a build needs no omp-tools.h. The
 * standard fixes its numbers and layouts. */
#ifndef RANKWEAVE_SOURCES_OPENMP_OMPT_ABI_H
#define RANKWEAVE_SOURCES_OPENMP_OMPT_ABI_H

#include <stdint.h>

enum ompt_event {
    OMPT_PARALLEL_BEGIN = 3,
    OMPT_PARALLEL_END = 4,
    OMPT_TASK_CREATE = 5,
    OMPT_TASK_SCHEDULE = 6,
    OMPT_IMPLICIT_TASK = 7,
    OMPT_SYNC_REGION_WAIT = 16,
    OMPT_MUTEX_ACQUIRE = 26,
    OMPT_MUTEX_ACQUIRED = 27
};

enum ompt_endpoint {
    OMPT_BEGIN = 1,
    OMPT_END = 2
};

enum ompt_sync {
    OMPT_SYNC_BARRIER = 1,
    OMPT_SYNC_IMPLICIT_BARRIER = 2,
    OMPT_SYNC_TASKWAIT = 5,
    OMPT_SYNC_TASKGROUP = 6,
    OMPT_SYNC_END_OF_REGION = 9
};

enum ompt_task_status {
    OMPT_TASK_YIELDS = 2,
    OMPT_TASK_SWITCHES = 7
};

enum {
    OMPT_TASK_IS_IMPLICIT = 0x2,
    OMPT_TASK_IS_WAIT = 0x10,
    OMPT_REGION_IS_LEAGUE = 0x40000000
};

/* Each region and each task has one of these for the tool. */
typedef uint64_t ompt_word;

struct ompt_frame {
    void *exit_frame, *enter_frame;
    int exit_flags, enter_flags;
};

typedef void *ompt_lookup(const char *name);
typedef int ompt_callback_setter(enum ompt_event event, void *callback);
typedef int ompt_task_describer(int ancestor, int *flags, ompt_word **task,
                                struct ompt_frame **frame, ompt_word **region, int *thread);

struct ompt_tool {
    int (*initialize)(ompt_lookup *lookup, int device, ompt_word *data);
    void (*finalize)(ompt_word *data);
    ompt_word data;
};

#endif
