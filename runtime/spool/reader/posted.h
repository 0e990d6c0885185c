/* The receives that are posted and still open. MPI matches receives in the order of posting, so one
 * that completes must know how many earlier ones it has overtaken on its channel. */
#ifndef RANKWEAVE_SPOOL_READER_POSTED_H
#define RANKWEAVE_SPOOL_READER_POSTED_H

#include "base/ordered_sets.h"
#include "spool/reader/scout.h"

/* A zeroed one is empty. */
struct posted {
    /* Indexes of requests in the order of posting: a set for each outcome and envelope. */
    struct ordered_sets sets;
    size_t unresolved; /* how many have OUTCOME_OPEN */
    /* By envelope, which may have wildcards: the first place in the order of posting at which a
     * receive may or may not have taken such a message. All after it are uncertain. */
    struct map doubts;
    struct scout scout;
    bool out_of_memory;
};

/* If so, no receive has overtaken another, or is in doubt. */
static inline bool posted_is_empty(const struct posted *posted)
{
    return !posted->sets.root_by_name.count && !posted->doubts.count;
}

/* `ending` is what the scout knows of it, if anything. */
void posted_add(struct posted *posted, struct requests *requests, struct request *request,
                uint64_t post_order, struct ending ending);
/* These take any request, posted or not. */
void posted_remove(struct posted *posted, struct requests *requests, struct request *request);
void posted_cancel(struct posted *posted, struct requests *requests, struct request *request);

/* For a posted receive that has ended without saying which message it took. Its handle is free
 * again, but it keeps its place until posted_take_orphan() returns it. */
void posted_make_orphan(struct posted *posted, struct requests *requests, struct request *request);

/* Works out which receives from before `post_order` take messages with this envelope, reading ahead
 * of `cursor` if need be. False if that, or the order so far, rests on a guess. */
bool posted_resolve(struct posted *posted, struct requests *requests,
                    const struct envelope *envelope, uint64_t post_order,
                    const struct cursor *cursor);

/* The next two are for after posted_resolve(). */

/* Removes the first receive of the channel if it is an orphan, and returns whether it was. */
bool posted_take_orphan(struct posted *posted, struct requests *requests,
                        const struct envelope *envelope);
uint64_t posted_count_before(const struct posted *posted, const struct envelope *envelope,
                             uint64_t post_order);

void posted_free(struct posted *posted);

#endif
