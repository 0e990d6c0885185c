#include "mpi/job/roll_call.h"

#include "mpi/library/library.h"
#include "mpi/roll/pmi_roll.h"
#include "mpi/roll/pmix_roll.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    ROLL_TAG = 0
};

void roll_call_begin(void)
{
    pmix_roll_begin();
    pmi_roll_begin();
}

bool roll_call_is_possible(void)
{
    return getenv("PMIX_NAMESPACE") || getenv("PMI_FD");
}

static void tell(int rank, enum roll_answer answer)
{
    REAL(Send)(&(int64_t){answer}, 1, MPI_INT64_T, rank, ROLL_TAG, MPI_COMM_WORLD);
}

static enum roll_answer hear(int rank)
{
    int64_t answer = ROLL_ABSENT;

    REAL(Recv)(&answer, 1, MPI_INT64_T, rank, ROLL_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return (enum roll_answer)answer;
}

/* Answers go up the tree and come back down, but only within sections that the launcher has shown
 * to be complete. Both ends of each message are thus here, and it precedes any of their programs'.
 */
static enum roll_answer join_sections(const struct roll *roll)
{
    enum roll_answer answer = MAX(roll->as_child, roll->as_parent);
    int first = roll_first_child(roll->rank, roll->size);
    int end =
        roll->as_parent == ROLL_PRESENT ? roll_first_child(roll->rank + 1, roll->size) : first;

    if (roll_is_one_section(roll))
        return answer;
    for (int child = first; child < end; child++) {
        enum roll_answer theirs = hear(child);

        answer = MAX(answer, theirs);
    }
    if (roll->rank > 0 && roll->as_child == ROLL_PRESENT) {
        tell(roll_parent(roll->rank), answer);
        answer = hear(roll_parent(roll->rank));
    }
    for (int child = first; child < end; child++)
        tell(child, answer);
    return answer;
}

enum roll_answer roll_call_end(bool has_started)
{
    struct roll roll;
    bool has_roll = pmi_roll_end(&roll), has_pmix = pmix_roll_end();
    int rank = 0, size = 1;

    if (!has_started)
        return ROLL_ABSENT;
    REAL(Comm_rank)(MPI_COMM_WORLD, &rank);
    REAL(Comm_size)(MPI_COMM_WORLD, &size);
    if (size == 1)
        return ROLL_PRESENT;
    if (!has_roll && has_pmix)
        roll = roll_take(rank, size, pmix_roll_look_up);
    else if (!has_roll || roll.rank != rank || roll.size != size)
        return ROLL_UNKNOWN;
    return join_sections(&roll);
}

void roll_call_withdraw(void)
{
    pmix_roll_withdraw();
}
