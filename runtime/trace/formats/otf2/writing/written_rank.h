/* What is held while an archive, and one rank of it, is written. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_WRITTEN_RANK_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_WRITTEN_RANK_H

#include "trace/formats/otf2/writing/comm_writing.h"
#include "trace/labels/label.h"

struct written_archive {
    OTF2_Archive *handle;
    struct written_definitions definitions;
    struct written_comms comms;
    int32_t world_size;
    struct label largest_label;
    uint64_t end_ns;
};

struct written_site {
    bool is_defined, has_operation;
    uint32_t alike_before;
    OTF2_CollectiveOp operation;
    OTF2_RegionRef region;
    OTF2_StringRef function;          /* or undefined */
    OTF2_SourceCodeLocationRef place; /* or undefined */
};

struct written_slice {
    uint32_t site;
    struct implied_envelope implied;
};

struct written_thread {
    OTF2_EvtWriter *writer;
    uint64_t time_ns; /* of its last record */
    ARRAY(struct written_slice) open;
    /* The events within a call wait for its end, which has the size of what it sends. */
    ARRAY(struct event) held;
};

/* It has a number of the model's, and up to two of OTF2's, since MPI_Isendrecv starts both. */
struct written_request {
    uint64_t send_id, receive_id, collective_id; /* or 0 */
    struct event collective;                     /* its start */
    OTF2_CollectiveOp operation;
    bool is_listed; /* in EXTRA_STARTS */
};

struct written_rank {
    struct written_archive *archive;
    const struct process *process;
    struct map site_counts; /* of those that look alike */
    struct written_thread *threads;
    struct written_site *sites;     /* and one more, for those that are not defined */
    OTF2_AttributeList *attributes; /* of the next record that takes any */
    struct map request_slots;       /* by number: its index plus 1 */
    ARRAY(struct written_request) requests;
    ARRAY(uint32_t) free_slots;
    uint64_t last_request_id;
    ARRAY(char) lists[EXTRA_COMPLETES - EXTRA_PARTNERS + 1];
};

/* OTF2 refuses a time that lies before the last. */
static inline uint64_t thread_advance(struct written_thread *thread, int64_t time_ns)
{
    return thread->time_ns = MAX(thread->time_ns, (uint64_t)MAX(time_ns, 0));
}

static inline void add_attribute(struct written_rank *rank, OTF2_AttributeRef attribute,
                                 struct typed_value value)
{
    need_success(
        OTF2_AttributeList_AddAttribute(rank->attributes, attribute, value.type, value.value));
}

static inline void add_extra(struct written_rank *rank, enum extra extra, struct typed_value value)
{
    add_attribute(rank, define_extra(&rank->archive->definitions, extra, value.type), value);
}

static inline void add_extra_number(struct written_rank *rank, enum extra extra, int64_t number)
{
    add_extra(rank, extra, (struct typed_value){OTF2_TYPE_INT64, {.int64 = number}});
}

#endif
