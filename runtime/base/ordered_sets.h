/* Any number of sorted sets, each known by a 64-bit name. Adding and removing a member, counting
 * those before it and finding the n-th all take logarithmic time. A zeroed one has only empty sets.
 */
#ifndef RANKWEAVE_BASE_ORDERED_SETS_H
#define RANKWEAVE_BASE_ORDERED_SETS_H

#include "base/array.h"
#include "base/map.h"

/* Members are sorted by `order`, and then by `value`. */
struct set_member {
    uint64_t order;
    uint32_t value;
};

struct ordered_sets {
    struct map root_by_name; /* has only the sets that are not empty */
    ARRAY(struct set_node) nodes;
    uint32_t first_free;
};

/* False when memory runs out. */
MUST_CHECK bool ordered_set_add(struct ordered_sets *sets, uint64_t name, struct set_member member);
/* Does nothing if it is no member. */
void ordered_set_remove(struct ordered_sets *sets, uint64_t name, struct set_member member);

uint32_t ordered_set_size(const struct ordered_sets *sets, uint64_t name);
uint32_t ordered_set_count_before(const struct ordered_sets *sets, uint64_t name, uint64_t order);
/* Finds the member that has `index` others before it. False if there are not so many. */
bool ordered_set_at(const struct ordered_sets *sets, uint64_t name, uint64_t index,
                    struct set_member *member);

void ordered_sets_free(struct ordered_sets *sets);

#endif
