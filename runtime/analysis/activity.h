/* What one rank's GPU did, from one pass over its events. */
#ifndef RANKWEAVE_ANALYSIS_ACTIVITY_H
#define RANKWEAVE_ANALYSIS_ACTIVITY_H

#include "analysis/classify.h"
#include "trace/model/reader.h"

enum {
    CLASS_SETS = 1 << GPU_NOT_WORK /* a set has the bit 1 << class for each class that is active */
};

struct gpu_site {
    uint64_t name_hash;
    enum gpu_class class;
    int64_t count, total_ns, max_ns;
};

/* A communication kernel that may be this rank's part of a collective. */
struct attendance {
    uint64_t series; /* as in analysis/collectives.h */
    int64_t start_ns, end_ns;
    uint32_t site;
    bool is_known_collective;
};

enum stretch_kind {
    STRETCH_WORK,          /* `site` is a kernel or copy */
    STRETCH_COMMUNICATION, /* and nothing else */
    STRETCH_IDLE_IN_SPAN,  /* `site` ran on the CPU */
    STRETCH_IDLE,
    STRETCH_UNRECORDED
};

/* It lasts until the next one starts. */
struct stretch {
    int64_t start_ns;
    uint32_t site;
    enum stretch_kind kind;
};

/* A zeroed one is empty. */
struct activity {
    bool has_work;
    int64_t first_ns, last_ns; /* of work */
    int64_t set_ns[CLASS_SETS];
    ARRAY(struct gpu_site) sites;         /* as the process numbers them */
    ARRAY(struct attendance) attendances; /* by series, then by start */
    ARRAY(struct stretch) stretches;
};

/* Of two durations, which a damaged trace can make as long as it likes. */
static inline int64_t saturated_sum(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* Rewinds the reader before and after. False when memory runs out. */
bool activity_read(struct activity *activity, struct reader *reader, const char *const *patterns,
                   size_t count);
/* The time during which at least these classes were active. */
int64_t activity_time_ns(const struct activity *activity, unsigned set);
void activity_free(struct activity *activity);

#endif
