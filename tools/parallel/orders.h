/* How the members of --parallel work together. Member 0, the leader, runs the command as if it were
 * alone, on readers that stand for those of the others. What needs files or events it orders from
 * the member that holds them, which may be itself. */
#ifndef RANKWEAVE_PARALLEL_ORDERS_H
#define RANKWEAVE_PARALLEL_ORDERS_H

#include "input/inputs.h"
#include "parallel/packing.h"
#include "trace/team/mail.h"

/* parallel.c has the table of their handlers. */
enum order {
    ORDER_GREET,
    ORDER_FIND_RUN,
    ORDER_LIST_SPOOLS,
    ORDER_LOOK_AT_FILES,
    ORDER_OPEN_SPOOL,
    ORDER_TAKE_FAMILY,
    ORDER_ASSEMBLE,
    ORDER_LOAD_TRACE,
    ORDER_JOIN,
    ORDER_READ,
    ORDER_LEARN_HOLDERS,
    ORDER_RUN_PIPELINE,
    ORDER_OPEN_OWN_SHARE,
    ORDER_LABEL,
    ORDER_ANALYSE,
    ORDER_DISMISS,
    ORDER_COUNT
};

typedef void order_handler(struct unpack *letter);
typedef void reply_taker(void *context, struct unpack *letter);

/* This process. There is one, as there is one MPI job. */
extern struct member {
    struct team *team;
    order_handler *const *handlers;
    uint64_t command_hash;
    struct mail mail;
    struct pack letter; /* the one that is being written */
    struct inputs held; /* its ranks, in order */
    bool is_dismissed, has_said_why;
} member;

/* These send `member.letter`, and empty it. */
void order(int32_t receiver, enum order order);
void order_from_all(enum order order);
void reply(void);

/* On the leader: has the orders carried out, and takes the replies. False if a member has failed,
 * which has then said why. */
bool await_replies(reply_taker *take, void *context);
/* On the others: carries out orders until one dismisses them, or a member fails. */
void follow_orders(void);

/* Ends the command on all members. */
void fail_here(const char *format, ...) PRINTF_LIKE(1);

/* Takes whether an allocation succeeded, and returns it. */
static inline bool check_memory(bool succeeded)
{
    if (!succeeded)
        fail_here(OUT_OF_MEMORY);
    return succeeded;
}

#endif
