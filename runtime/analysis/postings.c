#include "analysis/postings.h"

#include <string.h>

enum {
    /* Cancelled receives are never taken, and must not slow the search for ever. */
    SEARCH_LIMIT = 256
};

bool postings_add(struct postings *postings, const struct event *call_end, uint32_t segment)
{
    if (postings->first > postings->open.count / 2) {
        postings->open.count -= postings->first;
        memmove(postings->open.items, postings->open.items + postings->first,
                postings->open.count * sizeof(struct posting));
        postings->first = 0;
    }
    return ARRAY_PUSH(postings->open,
                      (struct posting){segment, call_end->comm, call_end->peer, call_end->tag});
}

uint32_t postings_take(struct postings *postings, const struct event *receive)
{
    struct posting *open = postings->open.items;
    size_t at = postings->first;
    uint32_t segment = 0;

    for (; !segment && at < postings->open.count && at < postings->first + SEARCH_LIMIT; at++) {
        if (open[at].comm == receive->comm &&
            (open[at].peer < 0 || open[at].peer == receive->peer) &&
            (open[at].tag < 0 || open[at].tag == receive->tag)) {
            segment = open[at].segment;
            open[at].segment = 0;
        }
    }
    postings->first += at == postings->first + SEARCH_LIMIT;
    while (postings->first < postings->open.count && !open[postings->first].segment)
        postings->first++;
    return segment;
}
