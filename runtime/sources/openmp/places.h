/* What is known of each place in the program that has an OpenMP construct. */
#ifndef RANKWEAVE_SOURCES_OPENMP_PLACES_H
#define RANKWEAVE_SOURCES_OPENMP_PLACES_H

#include "sources/openmp/binding.h"

enum construct {
    CONSTRUCT_REGION,
    CONSTRUCT_TASK,
    CONSTRUCT_BARRIER,
    CONSTRUCT_TASK_WAIT,
    CONSTRUCT_LOCK_WAIT
};

struct place {
    uint32_t site;
    uint32_t share_site; /* of a region: the site of each thread's share of it */
    /* The one that its file is bound to, or NULL. */
    const struct runtime *runtime;
};

/* Where a construct is. */
struct origin {
    const void *return_address; /* or NULL */
    const void *body;           /* the function that GCC has made of a region or a task; or NULL */
    const void *runtime_code;   /* some of that of the runtime, if that gives the return address */
};

/* Both keep errno, and are quick from the second time on. */
struct place place_of(enum construct construct, const struct origin *origin);
/* For a place that has no runtime. */
const struct runtime *place_choose_runtime(enum construct construct, const struct origin *origin);

#endif
