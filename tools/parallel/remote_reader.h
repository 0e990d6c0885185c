/* The leader's stand-in for a reader that some member holds. It has a copy of the process, and
 * fetches events only for the few parts of a command that the members do not share. */
#ifndef RANKWEAVE_PARALLEL_REMOTE_READER_H
#define RANKWEAVE_PARALLEL_REMOTE_READER_H

#include "parallel/orders.h"

struct remote_reader {
    struct reader reader;
    int32_t holder;
    uint64_t address; /* of the real reader, in the holder */
    /* Where that came from: a file by its number, and a place among the readers of a portion. */
    uint64_t file, index;
    struct portion portion;

    ARRAY(char) fetched;
    size_t used;
    bool starts_over, has_ended;
};

static inline struct remote_reader *remote_of(const struct reader *reader)
{
    return (struct remote_reader *)reader;
}

/* The holder packs a description of its reader, from which the leader makes or renews a stand-in.
 * The first is NULL when memory runs out. */
void describe_reader(const struct reader *reader);
MUST_CHECK struct remote_reader *remote_reader_new(struct unpack *letter);
void remote_reader_renew(struct remote_reader *remote, struct unpack *letter);

/* The same for a rank that is among the leader's `inputs`. */
void reply_with_rank(const struct reader *reader);
void renew_rank(void *inputs, struct unpack *letter);

order_handler read_for_leader;

#endif
