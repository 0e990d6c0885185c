/* Finds the spools of children among those of a run, and makes them part of their leaders' ranks.
 */
#ifndef RANKWEAVE_INPUT_SPOOL_FAMILIES_H
#define RANKWEAVE_INPUT_SPOOL_FAMILIES_H

#include "base/compiler.h"
#include "input/inputs.h"
#include "trace/assembly/assembly.h"

struct child_spool {
    struct input_rank input;
    const struct reader *leader;
};

typedef ARRAY(struct child_spool) child_list;

/* Gives ranks to the workers that a program has started itself. False without memory. */
MUST_CHECK bool number_workers(struct inputs *set);
/* Moves them out of `set->ranks`, which is in order of rank and start. False without memory. */
MUST_CHECK bool take_out_children(struct inputs *set, child_list *children);
/* Adds those that no leader has counted, because it was killed or recorded nothing. False without
 * memory. */
MUST_CHECK bool count_unrecorded_children(struct inputs *set);
/* For when children are left out. A rank whose child does its communication is where that child is.
 */
void let_nccl_children_stand_in(struct inputs *set, child_list *children);
/* By their leaders' ranks, and then by their starts. */
void sort_children(child_list *children);
/* Joins each leader, its children and their sources into one reader, once the clocks are final. It
 * takes over the children's readers. False, with a message, on failure. */
MUST_CHECK bool assemble_ranks(struct inputs *set, child_list *children,
                               struct assembly_options options);
void close_children(child_list *children);

#endif
