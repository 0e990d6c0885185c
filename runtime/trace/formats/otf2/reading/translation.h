/* What is held while the records of one rank become events. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_TRANSLATION_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_TRANSLATION_H

#include "trace/formats/otf2/reading/clock_samples.h"
#include "trace/formats/otf2/reading/event_file.h"
#include "trace/formats/otf2/reading/rank_finding.h"

struct open_region {
    OTF2_RegionRef region;
    struct meaning meaning;
    struct filed_event begin;
    struct implied_envelope implied;
    details_buffer arguments; /* those of the Enter wait for the end */
    bool has_content, has_collective;
    uint32_t starts, started_slot; /* how many requests, and the slot of the last */
};

/* OTF2 does not tell what a probe has found, so the receive that follows it has to. */
struct last_probe {
    bool is_there;
    struct filed_event begin, end;
};

struct translated_request {
    bool is_open;
    uint32_t number;
    struct implied_envelope sent; /* has a count if it is a send */
    struct filed_event start;
    struct meaning starter;
    bool has_call; /* that started nothing else, and so shows its envelope */
    struct filed_event call_end;
    struct last_probe probe;
};

static inline bool is_open_receive(const struct translated_request *request)
{
    return request->is_open && !request->sent.count &&
           (request->starter.kind == KIND_RECEIVE || request->starter.kind == KIND_START);
}

struct translated_thread {
    ARRAY(struct open_region) open;
    uint32_t open_calls;
    struct last_probe probe;
    bool has_finalized, is_in_collective;
    struct filed_event collective;      /* its placeholder */
    int64_t flush_from_ns, flush_to_ns; /* equal unless one is yet to be shown */
    int64_t last_ns;
};

/* What a rank's records have told, other than its events. */
struct rank_findings {
    int64_t first_ns, last_ns; /* the first is after the last if there was no event */
    int64_t mpi_ns;
    struct clock_samples clock_samples;
    uint64_t receives, unnamed_messages, stray_leaves, samples, flushes;
    bool has_unnamed_waits, has_unshown_pause, has_unfinished_call;
};

struct translation {
    const struct archive_definitions *definitions;
    const struct archive_rank *rank;
    struct process *process;
    struct event_file *file;
    struct rank_findings findings;

    /* Of the record that is being translated. */
    uint32_t thread_index;
    struct translated_thread *thread;
    int64_t time_ns;

    struct translated_thread *threads;
    struct map sites, comms, groups; /* for rank_catalog.c */
    struct map request_slots;        /* their indexes, plus 1 */
    ARRAY(struct translated_request) requests;
    ARRAY(uint32_t) free_slots;
    uint32_t last_request_number;
    bool has_posted_receive;
    details_buffer details;
};

static inline struct event event_now(const struct translation *translation, enum event_kind kind)
{
    return event_at(translation->time_ns, translation->thread_index, kind);
}

/* NULL outside all regions. */
static inline struct open_region *innermost_region(const struct translation *translation)
{
    const struct translated_thread *thread = translation->thread;

    return thread->open.count ? &thread->open.items[thread->open.count - 1] : NULL;
}

static inline struct filed_event add_event(struct translation *translation, struct event event,
                                           const struct details *details)
{
    struct open_region *region = innermost_region(translation);

    if (region && event.kind != EVENT_COUNTER)
        region->has_content = true;
    return event_file_add(translation->file, event, details);
}

#endif
