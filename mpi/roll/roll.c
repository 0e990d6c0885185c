#include "mpi/roll/roll.h"

#include "base/compiler.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    CHILDREN_PER_PARENT = 256
};

/* The variable lets a small job test a tree. */
static int children_per_parent(void)
{
    const char *given = getenv("RANKWEAVE_PRIVATE_ROLL_WIDTH");

    return given ? (int)MAX(strtol(given, NULL, 10), 1) : CHILDREN_PER_PARENT;
}

int roll_parent(int rank)
{
    return (rank - 1) / children_per_parent();
}

int roll_first_child(int rank, int size)
{
    return (int)MIN((int64_t)rank * children_per_parent() + 1, size);
}

bool roll_is_one_section(const struct roll *roll)
{
    return roll_first_child(1, roll->size) == roll->size;
}

/* A look-up that goes unanswered has waited for long, so there is no second. */
static enum roll_answer look_at_section(int parent, const struct roll *roll, roll_look_up *look_up)
{
    enum roll_answer answer = parent == roll->rank ? ROLL_PRESENT : look_up(parent);
    int end = roll_first_child(parent + 1, roll->size);

    for (int child = roll_first_child(parent, roll->size); answer == ROLL_PRESENT && child < end;
         child++)
        if (child != roll->rank)
            answer = look_up(child);
    return answer;
}

struct roll roll_take(int rank, int size, roll_look_up *look_up)
{
    struct roll roll = {rank, size, ROLL_PRESENT, ROLL_PRESENT};

    if (rank > 0)
        roll.as_child = look_at_section(roll_parent(rank), &roll, look_up);
    roll.as_parent = look_at_section(rank, &roll, look_up);
    return roll;
}
