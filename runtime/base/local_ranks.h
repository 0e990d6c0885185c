#ifndef RANKWEAVE_BASE_LOCAL_RANKS_H
#define RANKWEAVE_BASE_LOCAL_RANKS_H

/* How many ranks the launcher has put on this host, or 0 if it does not say. Where hosts differ,
 * that may be the most on any. */
long local_rank_count(void);

#endif
