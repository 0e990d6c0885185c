/* Finds out which members can read which files. Only one member of each host looks. */
#ifndef RANKWEAVE_PARALLEL_SHELVES_H
#define RANKWEAVE_PARALLEL_SHELVES_H

#include "parallel/orders.h"

/* A run of the leader's list of files, and the members that see them. */
struct shelf {
    size_t first, end;
    ARRAY(int32_t) members;
};

typedef ARRAY(struct shelf) shelf_list;

/* These are for the leader, and false after a message. */

/* Comes first. It also makes sure that all members have the same command. */
MUST_CHECK bool shelves_learn_hosts(void);
/* Adds the spools of the newest run in that folder on any host, if there is one. */
MUST_CHECK bool shelves_add_spools(shelf_list *shelves, path_list *paths, const char *folder,
                                   bool is_quiet);
/* For files that the leader has found itself. Their first and last stand for all. */
MUST_CHECK bool shelf_find_members(struct shelf *shelf, const char *first, const char *last);

/* Neighbouring files go to one member. */
int32_t shelf_member_for(const struct shelf *shelf, size_t file);
void shelves_free(shelf_list *shelves);
void shelves_forget_hosts(void);

order_handler greet_leader, find_run, list_own_spools, look_at_files;

#endif
