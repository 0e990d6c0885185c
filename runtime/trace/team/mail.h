/* Letters of any size between the members of a team, packed into parcels. A member writes letters,
 * also to itself, and then all members deliver together. Every delivery also tells all members
 * whether one of them has failed, so that they stop at the same point. */
#ifndef RANKWEAVE_TRACE_TEAM_MAIL_H
#define RANKWEAVE_TRACE_TEAM_MAIL_H

#include "base/array.h"
#include "base/compiler.h"
#include "trace/team/team.h"

#include <time.h>

enum {
    LETTER_ALIGNMENT = 8,
    MAIL_VALUE_LIMIT = TEAM_VALUE_LIMIT - 1
};

struct letter {
    const void *data; /* valid only while the handler runs */
    size_t size;
    int32_t sender;
};

/* It may write letters. Those go out with the next delivery. */
typedef void letter_handler(void *context, const struct letter *letter);

/* The letters for one member, or from one. Each follows its envelope. */
struct mailbag {
    ARRAY(char) bytes;
    int32_t member;
};

struct letter_head {
    uint32_t kind, size;
};

struct mailbags {
    ARRAY(struct mailbag) all; /* those after the used ones only keep their memory */
    size_t used;
};

/* Starts zeroed, but for the first two. */
struct mail {
    struct team *team;
    time_t deadline_s; /* on CLOCK_MONOTONIC: a delivery after it fails; or 0 */
    bool failed_here;
    bool failed; /* on any member, as of the last delivery */

    struct mailbags next, spare;
    ARRAY(uint32_t) bag_numbers; /* by member: its place in `next`, from 1, or 0 */
    ARRAY(struct parcel) parcels;
};

/* Records a failure of this member unless `ok`, which it returns. */
static inline bool mail_check(struct mail *mail, bool ok)
{
    mail->failed_here |= !ok;
    return ok;
}

bool mail_is_overdue(const struct mail *mail);

/* Serves mail_write(). */
MUST_CHECK struct mailbag *mail_make_room(struct mail *mail, int32_t member, size_t size);

/* Returns the room for a letter, which is valid until the next one is written. `kind` chooses its
 * handler. NULL, with the failure recorded, when memory runs out. */
MUST_CHECK static inline void *mail_write(struct mail *mail, int32_t member, uint32_t kind,
                                          size_t size)
{
    size_t step = sizeof(struct letter_head) + size + -size % LETTER_ALIGNMENT;
    uint32_t number = mail->bag_numbers.count ? mail->bag_numbers.items[member] : 0;
    struct mailbag *bag = number ? &mail->next.all.items[number - 1] : NULL;

    if (UNLIKELY(!bag || bag->bytes.count + step > bag->bytes.capacity || step > UINT32_MAX) &&
        !(bag = mail_make_room(mail, member, step)))
        return NULL;
    struct letter_head *envelope = (struct letter_head *)(bag->bytes.items + bag->bytes.count);

    *envelope = (struct letter_head){kind, (uint32_t)size};
    bag->bytes.count += step;
    return envelope + 1;
}

/* Writes a value of `type`, from its initialisers. */
#define MAIL_SEND(mail, member, kind, type, ...)                    \
    do {                                                            \
        type *room_ = mail_write(mail, member, kind, sizeof(type)); \
        if (room_)                                                  \
            *room_ = (type){__VA_ARGS__};                           \
    } while (0)

/* Writes a letter of two parts: a struct, and a text or an array that follows it. */
void mail_send_joined(struct mail *mail, int32_t member, uint32_t kind, const void *head,
                      size_t head_size, const void *rest, size_t rest_size);

static inline void mail_send(struct mail *mail, int32_t member, uint32_t kind, const void *data,
                             size_t size)
{
    mail_send_joined(mail, member, kind, data, size, NULL, 0);
}

/* All members call the next four together. After a failure they do nothing. */

/* Hands each letter to `handlers[kind]`, those of one sender in order. Returns whether any member
 * had written one, and none has failed. */
bool mail_deliver(struct mail *mail, letter_handler *const *handlers, void *context);
/* Delivers until the handlers write no more. */
void mail_deliver_all(struct mail *mail, letter_handler *const *handlers, void *context);
/* These replace each value by its maximum, or its sum, over the team. No letter may be waiting.
 * False if a member has failed. */
MUST_CHECK bool mail_maximum(struct mail *mail, int64_t *values, int count);
MUST_CHECK bool mail_sum(struct mail *mail, int64_t *values, int count);

/* Whether no member has failed. All members call it together. */
MUST_CHECK static inline bool mail_all_are_well(struct mail *mail)
{
    return mail_maximum(mail, NULL, 0);
}

void mail_free(struct mail *mail);

#endif
