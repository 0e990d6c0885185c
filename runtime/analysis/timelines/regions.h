/* A region is the name of something that ranks do: a span, a kernel, an MPI function, or the gap
 * between two calls that no span covers. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_REGIONS_H
#define RANKWEAVE_ANALYSIS_TIMELINES_REGIONS_H

#include "base/string_table.h"
#include "trace/model/model.h"
#include "trace/team/mail.h"

enum region_kind {
    REGION_WORK,
    /* The rest are calls. These two wait for nobody, so a rank that spends long in them is slow. */
    REGION_LOCAL_CALL,
    REGION_OWN_IO,

    REGION_COLLECTIVE_IO,
    REGION_UNMATCHED, /* it may have been waiting or transfer */
    REGION_COMMUNICATION,
    REGION_BLOCKING_MESSAGE,
    REGION_COMPLETION, /* waits for requests, or polls them */
    REGION_ATOMIC      /* on a window */
};

static inline bool region_is_own_doing(enum region_kind kind)
{
    return kind <= REGION_OWN_IO;
}

static inline bool region_is_io(enum region_kind kind)
{
    return kind == REGION_OWN_IO || kind == REGION_COLLECTIVE_IO;
}

/* As far as it is not waiting. */
static inline bool region_is_transfer(enum region_kind kind)
{
    return kind == REGION_LOCAL_CALL || kind >= REGION_COMMUNICATION;
}

/* Each member numbers the regions that it meets. A zeroed one is empty. */
struct regions {
    struct string_table names;
    ARRAY(uint8_t) kinds;
    /* After regions_share(): each region's number in the whole team's table, and its size. */
    uint32_t *shared_numbers;
    size_t shared_count;
};

#define NO_REGION UINT32_MAX

/* These return the region's number, or NO_REGION when memory runs out. */
MUST_CHECK uint32_t regions_add(struct regions *regions, const char *name, enum region_kind kind);
/* Work that is shown by a short name. Its full name tells it from others. */
MUST_CHECK uint32_t regions_add_shortened(struct regions *regions, const char *name,
                                          const char *full_name);

/* Time outside all spans, which is known by the calls around it. */
struct gap {
    const struct site *before, *after; /* NULL for the start and the end of the recording */
    const struct site *among; /* a local call, if it lies among those of one function; or NULL */
};

MUST_CHECK uint32_t regions_add_gap(struct regions *regions, struct gap gap);
bool region_is_gap(const char *name);

static inline const char *region_name(const struct regions *regions, uint32_t region)
{
    return regions->names.entries.items[region]->text;
}

/* All members call it. Member 0 gets the whole team's table in `shared`. */
MUST_CHECK bool regions_share(struct regions *regions, struct mail *mail, struct regions *shared);
void regions_free(struct regions *regions);

#endif
