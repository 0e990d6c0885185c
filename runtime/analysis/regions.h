/* A region is the name of something that ranks do: a span, a kernel, an MPI function, or the gap
 * between two calls that no span covers. */
#ifndef RANKWEAVE_ANALYSIS_REGIONS_H
#define RANKWEAVE_ANALYSIS_REGIONS_H

#include "base/string_table.h"
#include "trace/model/model.h"
#include "trace/team/mail.h"

enum region_kind {
    REGION_WORK,
    REGION_COMMUNICATION, /* as are all that follow */
    REGION_BLOCKING_MESSAGE,
    REGION_COMPLETION, /* blocks until requests are complete */
    REGION_POLL        /* asks whether they are */
};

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
/* Either call may be NULL, for the start and the end of the recording. */
MUST_CHECK uint32_t regions_add_gap(struct regions *regions, const struct site *before,
                                    const struct site *after);

static inline const char *region_name(const struct regions *regions, uint32_t region)
{
    return regions->names.entries.items[region]->text;
}

/* All members call it. Member 0 gets the whole team's table in `shared`. */
MUST_CHECK bool regions_share(struct regions *regions, struct mail *mail, struct regions *shared);
void regions_free(struct regions *regions);

#endif
