/* What an import holds. Events pass through these files:
 *
 *     intake -> sorter -> pairing -> sorter -> flow_binding -> foreign or described -> nesting
 *         -> tape_reader
 *
 * Those that are whole and have a sound time skip the first sorter and the pairing. */
#ifndef RANKWEAVE_TRACE_IMPORT_STATE_H
#define RANKWEAVE_TRACE_IMPORT_STATE_H

#include "trace/import/catalog.h"
#include "trace/import/details_store.h"
#include "trace/import/sorter.h"

/* A reader in the making. Its tape holds events of the model, with tickets in place of details. */
struct import_output {
    struct process process;
    struct tape_writer events;
};

struct import {
    struct import_space *space;
    int error; /* the errno of the first failure */
    bool is_of_file;
    struct catalog catalog;
    struct details_store store;
    details_buffer draft, without_meaning;
    struct sorter unpaired, whole;

    struct import_totals totals;
    /* Events at time 0 are kept out of the totals until it is clear whether they are strays. */
    bool has_times, has_time_zero;
    int64_t last_from_zero_ns;
    bool time_zero_is_stray;

    ARRAY(char) description;
    size_t description_count;
    int64_t event_format; /* as the description has it; 0 if there is none that we can use */
    uint64_t damaged_blocks, first_damage_offset;
    ARRAY(struct import_output) outputs;
};

static inline struct import_output *output_of(const struct import *import, uint32_t track)
{
    const struct catalog *catalog = &import->catalog;

    return &import->outputs.items[catalog->pids.items[catalog->tracks.items[track].pid].output];
}

static inline void event_set_ticket(struct event *event, uint64_t ticket)
{
    event->sent_ns = (int64_t)ticket;
    event->flags =
        (uint16_t)((event->flags & ~EVENT_HAS_DETAILS) | (ticket ? EVENT_HAS_DETAILS : 0));
}

static inline uint64_t event_ticket(const struct event *event)
{
    return event->flags & EVENT_HAS_DETAILS ? (uint64_t)event->sent_ns : 0;
}

#endif
