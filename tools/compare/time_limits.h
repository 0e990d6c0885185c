/* The limits of `diff --max-increase` on a run's times. */
#ifndef RANKWEAVE_COMPARE_TIME_LIMITS_H
#define RANKWEAVE_COMPARE_TIME_LIMITS_H

#include "compare/summary.h"

#define TIME_LIMIT_PREFIX "time:"

enum {
    LIMITED_TIME_COUNT = 7
};

struct time_limit {
    bool is_given;
    double percent;
};

/* A zeroed one has none. */
struct time_limits {
    struct time_limit whole; /* on the time that decides which side is quicker */
    struct time_limit named[LIMITED_TIME_COUNT];
};

/* `name` is not ended by a NUL. Returns NULL, or what is wrong with it. */
const char *time_limits_set(struct time_limits *limits, const char *name, size_t length,
                            double percent);
bool time_limits_are_given(const struct time_limits *limits);

/* Sets `over_limit` in the difference's times, and adds a sentence to the list for each limit that
 * is broken or cannot be checked. It takes the list over. */
MUST_CHECK json_t *with_time_breaches(json_t *list, const struct time_limits *limits,
                                      int64_t noise_ns, json_t *difference,
                                      const struct run_summary sides[2]);

#endif
