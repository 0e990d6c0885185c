/* Opens spools among the members. Each is described by one that sees it. The leader gives them
 * their ranks and clocks, and then a rank's family is assembled where its first spool is open. */
#ifndef RANKWEAVE_PARALLEL_SHARED_SPOOLS_H
#define RANKWEAVE_PARALLEL_SHARED_SPOOLS_H

#include "parallel/shelves.h"

enum sharing {
    SHARING_FAILED, /* after a message */
    SHARING_DONE,
    SHARING_IMPOSSIBLE /* ranks can be told only from the events of all spools together */
};

/* On the leader. The shelves cover `inputs->paths`. */
enum sharing shared_spools_open(struct inputs *inputs, const shelf_list *shelves);
/* On all members, before their ranks are closed. */
void shared_spools_free(void);

order_handler open_spool_for_leader, take_family, assemble_families;

#endif
