#include "record/api/note.h"

#include "clock/clock.h"
#include "record/arguments.h"
#include "record/ring.h"
#include "record/session/session.h"
#include "record/sites.h"

#include <math.h>
#include <string.h>

uint32_t note_site(const char *name, const char *category)
{
    if (!RANKWEAVE_PRIVATE_IS_ON || session_is_locked_here)
        return 0;
    uint32_t id = sites_id_of_name(name, category);
    return session_start() && sites_is_shown(id) ? id : 0;
}

/* Viewers take a counter's other values for errors. */
static bool suits_a_counter(struct detail *detail)
{
    if (detail->type == DETAIL_BOOL)
        detail->type = DETAIL_INTEGER;
    return detail->type == DETAIL_INTEGER ||
           (detail->type == DETAIL_REAL && isfinite(detail->real));
}

/* Packs those that fit, and returns their size. With `start` NULL it only measures. */
static size_t pack(const struct note *note, unsigned char *start, size_t room)
{
    size_t size = 0;

    if (UNLIKELY(note->stack)) {
        struct detail stack = {STACK_KEY, DETAIL_INTEGER, .is_field = true, .integer = note->stack};

        if (!start || detail_pack(start, start + room, &stack))
            size = detail_size(&stack);
    }
    for (size_t i = note->track ? 0 : 1; i <= (note->args ? note->arg_count : 0); i++) {
        rankweave_arg arg = i ? note->args[i - 1] : rankweave_string("track", note->track);
        struct detail detail;

        if (!detail_of_arg(&arg, &detail) ||
            (note->type == NOTE_COUNTER && !suits_a_counter(&detail)))
            continue;
        detail.is_field = !i;
        size_t needed = detail_size(&detail);
        if (needed <= room - size && (!start || detail_pack(start + size, start + room, &detail)))
            size += needed;
    }
    return size;
}

void note_append(const struct note *note)
{
    if (!note->site && note->type != NOTE_ARGUMENTS)
        return;
    size_t size = pack(note, NULL, NOTE_SIZE_LIMIT);
    struct note_record record = {note->site | (uint32_t)note->type << ROLE_SHIFT,
                                 {wide_from(note->values[0]), wide_from(note->values[1])}};
    uint32_t words = note->values[1] ? 5 : note->values[0] ? 3 : 1;
    struct ring_slot slot;

    if (!size && (note->type == NOTE_COUNTER || note->type == NOTE_ARGUMENTS))
        return;
    if (note->type >= NOTE_SLICE)
        session_expect_unordered_events(note->type == NOTE_SLICE);
    uint32_t *payload =
        ring_open_long(&slot, clock_ticks(), RECORD_NOTE, words, words_of_details((uint32_t)size));
    if (!payload)
        return;
    memcpy(payload, &record, words * sizeof *payload);
    /* Another thread may have changed a text since it was measured. */
    payload[words] = (uint32_t)pack(note, (unsigned char *)&payload[words + 1], size);
    slot.end -= words_of_details((uint32_t)size) - words_of_details(payload[words]);
    ring_commit(&slot);
}

void note_losses(uint64_t count)
{
    struct ring *ring = session_is_locked_here ? NULL : ring_prepare(clock_ticks(), 0);

    if (ring)
        __atomic_store_n(&ring->dropped, ring->dropped + count, __ATOMIC_RELAXED);
}
