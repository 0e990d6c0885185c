/* Opens trace files among the members. Each is loaded by one of them, or a .rwv in portions by all.
 * The leader gives them their ranks and times, and a rank is joined where its first part is. */
#ifndef RANKWEAVE_PARALLEL_SHARED_TRACES_H
#define RANKWEAVE_PARALLEL_SHARED_TRACES_H

#include "parallel/orders.h"

/* On the leader, once the files are added. False after a message. */
MUST_CHECK bool shared_traces_open(struct inputs *inputs);
/* On all members, once their ranks and the leader's inputs are closed. */
void shared_traces_free(void);

order_handler load_for_leader, join_for_leader;

#endif
