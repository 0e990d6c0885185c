/* What the launcher can say of who is traced. Each traced rank publishes a key through the
 * launcher, before its MPI's own start-up spreads such keys, and looks the others' up afterwards.
 */
#ifndef RANKWEAVE_MPI_ROLL_ROLL_H
#define RANKWEAVE_MPI_ROLL_ROLL_H

#include "base/compiler.h"

#include <stdbool.h>

/* Ranks of different releases cannot work together, so they do not count each other. */
#define ROLL_KEY "rankweave-" RANKWEAVE_VERSION

/* Of two answers, the higher one holds. */
enum roll_answer {
    ROLL_PRESENT,
    ROLL_UNKNOWN,
    ROLL_ABSENT
};

/* If every rank looked up every other, a large job would take minutes to start. So the ranks form a
 * tree, in which a parent and its children are a section, and each looks only at its own sections.
 * A job of up to 257 ranks is one section. */
struct roll {
    int rank, size;
    enum roll_answer as_child, as_parent;
};

typedef enum roll_answer roll_look_up(int rank);

struct roll roll_take(int rank, int size, roll_look_up *look_up) PRIVATE_EXPORT(roll_take);

bool roll_is_one_section(const struct roll *roll) PRIVATE_EXPORT(roll_is_one_section);
int roll_parent(int rank) PRIVATE_EXPORT(roll_parent);
/* The children of `rank` are those from the first up to that of `rank + 1`. */
int roll_first_child(int rank, int size) PRIVATE_EXPORT(roll_first_child);

#endif
