/* Makes one run of spools that were written, and opened, each by itself. */
#ifndef RANKWEAVE_INPUT_SPOOL_SET_H
#define RANKWEAVE_INPUT_SPOOL_SET_H

#include "base/compiler.h"
#include "input/spool_families.h"

/* One instant, on the wall clock and on both clocks that a rank on this host may use. */
struct moment {
    int64_t wall_ns;
    struct {
        uint64_t id, ticks;
    } clocks[2];
};

struct moment moment_now(void);

/* Opens `set->paths` and arranges them. False, with a message, if nothing is left. */
MUST_CHECK bool spool_set_open(struct inputs *set);
/* `now` is from before the spools were opened. False, with a message, if they do not belong
 * together. */
MUST_CHECK bool spool_set_arrange(struct inputs *set, const struct moment *now);

/* Steps of those two. The first leaves `spool` without a reader if it fails. The second needs only
 * the readers' processes, and gives them their ranks and clocks. */
void spool_open(struct input_rank *spool, enum spool_start start, char error[ERROR_SIZE]);
MUST_CHECK bool spool_set_place(struct inputs *set, child_list *children, const struct moment *now);

#endif
