/* The short way to record the commonest notes: those with a few small arguments, while nothing is
 * filtered. It writes what note_append() would, in one pass and with no call. */
#ifndef RANKWEAVE_RECORD_API_QUICK_NOTE_H
#define RANKWEAVE_RECORD_API_QUICK_NOTE_H

#include "base/details.h"
#include "clock/clock.h"
#include "record/ring.h"
#include "record/state.h"

#include <math.h>
#include <string.h>

enum {
    QUICK_NOTE_WORDS = 96,
    QUICK_ARG_LIMIT = 4,
    QUICK_TEXT_SIZE = 40
};

_Static_assert(QUICK_ARG_LIMIT *(1 + 2 * QUICK_TEXT_SIZE) + 4 * sizeof(uint32_t) <=
                   QUICK_NOTE_WORDS * sizeof(uint32_t),
               "the longest must fit");

ALWAYS_INLINE bool notes_may_be_quick(void)
{
    return __atomic_load_n(&session_is_quick, __ATOMIC_RELAXED) && !session_is_locked_here;
}

/* Returns the end, or NULL if the text is not short. */
ALWAYS_INLINE unsigned char *pack_short_text(unsigned char *at, const char *text)
{
    if (__builtin_constant_p(strlen(text)) && strlen(text) < QUICK_TEXT_SIZE)
        return mempcpy(at, text, strlen(text) + 1);
#pragma GCC unroll 8
    for (size_t i = 0; i < QUICK_TEXT_SIZE; i++)
        if (!(at[i] = (unsigned char)text[i]))
            return at + i + 1;
    return NULL;
}

/* Likewise, NULL for any argument that needs more care. */
ALWAYS_INLINE unsigned char *pack_quickly(unsigned char *at, const rankweave_arg *arg,
                                          enum note_type type)
{
    rankweave_type arg_type = arg->type;

    *at = (unsigned char)arg_type;
    if (!arg->key || !(at = pack_short_text(at + 1, arg->key)))
        return NULL;
    if (arg_type == RANKWEAVE_TYPE_INT)
        return mempcpy(at, &arg->integer, sizeof arg->integer);
    if (arg_type == RANKWEAVE_TYPE_FLOAT && isfinite(arg->real))
        return mempcpy(at, &arg->real, sizeof arg->real);
    return arg_type == RANKWEAVE_TYPE_STRING && arg->text && type != NOTE_COUNTER
               ? pack_short_text(at, arg->text)
               : NULL;
}

/* For when notes_may_be_quick(). False if it has recorded nothing. */
ALWAYS_INLINE bool note_append_quickly(enum note_type type, uint32_t site,
                                       const rankweave_arg *args, size_t count)
{
    struct ring *ring = thread_ring;
    struct ring_slot slot;
    uint32_t used = ring->chunk.used;

    count = args ? count : 0;
    if (used + QUICK_NOTE_WORDS >= ring->pause_at || count > QUICK_ARG_LIMIT ||
        (!count && type != NOTE_INSTANT))
        return false;
    /* The time of a span's arguments says nothing, so they save reading the clock. */
    uint64_t ticks = type == NOTE_ARGUMENTS ? ring->chunk.last_ticks : clock_counter();
    /* They follow the head, the site and their size. */
    unsigned char *start = (unsigned char *)&ring->words[used + 3], *at = start;

    if (ticks - ring->chunk.last_ticks >= DELTA_LIMIT)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!(at = pack_quickly(at, &args[i], type)))
            return false;
    uint32_t size = (uint32_t)(at - start);
    uint32_t *payload = ring_open_with_room(&slot, ring, ticks, RECORD_CODE(RECORD_NOTE, 1),
                                            1 + words_of_details(size));

    payload[0] = site | (uint32_t)type << ROLE_SHIFT;
    payload[1] = size;
    ring_commit(&slot);
    return true;
}

#endif
