/* The event model. Readers produce it, and everything else sees nothing but it. */
#ifndef RANKWEAVE_TRACE_MODEL_MODEL_H
#define RANKWEAVE_TRACE_MODEL_MODEL_H

#include "base/array.h"
#include "base/compiler.h"
#include "base/details.h"
#include "spool/format/spool_format.h"

enum event_kind {
    EVENT_BEGIN,
    EVENT_END,
    EVENT_POLLS, /* a run of failed polls, complete in itself */
    /* What a thread still waits for when the recording ends. A peer of UNKNOWN is any. On a
     * window, a send is an access to its peer, and a receive the end of an exposure epoch. */
    EVENT_AWAIT_SEND,
    EVENT_AWAIT_RECEIVE,
    EVENT_AWAIT_COLLECTIVE,
    EVENT_INSTANT, /* `tag` is its scope: 't', 'p' or 'g' */
    EVENT_COUNTER, /* its details are the series' values */
    EVENT_FLOW,    /* an arrow that is no message: `tag` is its part; site and `flow` name it */
    EVENT_OTHER,   /* an imported event that we only pass on; `tag` is its phase */
    /* An event of a spool that is out of order, such as a slice with given times. The assembly
     * sorts it into place, so no later stage sees one. `tag` is its phase in JSON. */
    EVENT_UNORDERED,
    EVENT_SEND, /* this and the rest lie within a call */
    EVENT_RECEIVE,
    /* Around a collective that no member leaves before all have entered, which orders clocks. */
    EVENT_BARRIER_ENTER,
    EVENT_BARRIER_EXIT,
    /* These four tell what their call does. They take no time: each may have any time within the
     * call, and any place among the call's other events. See "Requests" below. */
    EVENT_START,
    EVENT_COMPLETE,
    /* The call depends on `peer`, which its envelope cannot name since there may be several: a
     * source of a neighbourhood collective, or a member of the group of a window's epoch. */
    EVENT_PARTNER,
    /* The thread was without its CPU for `preempted_ns` and `blocked_ns` of the stretch that
     * `request` names, an off_cpu_part. A stretch in which it kept its CPU has none. */
    EVENT_OFF_CPU,
    EVENT_KIND_COUNT
};

/* Each comment starts with the kinds of event that may have the flag. A new flag may share the bit
 * of one that its kinds never have. */
enum event_flags {
    EVENT_IS_MPI_TIME = 1 << 0,   /* begin, end: a call other than init and finalize */
    EVENT_UNFINISHED = 1 << 1,    /* end: made up, because the recording ends first */
    EVENT_FAILED = 1 << 2,        /* end: `error` holds MPI's code */
    EVENT_IS_COLLECTIVE = 1 << 3, /* end: `peer` is the root; unless it failed, `ordinal` is set */
    EVENT_UNCERTAIN =
        1
        << 4, /* end: its place in the order of its channel is not certain; await: it is a guess */
    EVENT_HIDDEN = 1 << 5,       /* send, receive: only keeps the order of messages */
    EVENT_STANDS_ALONE = 1 << 6, /* send: one of possibly many that its call starts */
    EVENT_PARTITIONED = 1 << 7,  /* send, receive: matches only its like */
    /* receive: freed while open, so its message may come much later; send, until it is matched: it
     * is known to have no receive */
    EVENT_UNSEEN = 1 << 8,
    EVENT_HAS_ARROW = 1 << 9,  /* receive: `flow` names its send */
    EVENT_ESTIMATED = 1 << 10, /* end: its begin is a guess; await: NCCL has only enqueued it */
    EVENT_NUMBERED = 1 << 11,  /* send, receive, until matched: `number` is set */
    EVENT_CLIPPED = 1 << 12,   /* end: the slice reaches out of the time range that was asked for */
    EVENT_HAS_DETAILS = 1 << 13, /* end, and instant to unordered: `details` is set */
    /* barrier: on GPUs, so no member ends long after another. An exit has its length in
     * `estimated_ns`. */
    EVENT_ENDS_TOGETHER = 1 << 14
};

/* Each binds to the slice that is open on its thread, except the last: to the next one. */
enum flow_part {
    FLOW_START = 's',
    FLOW_STEP = 't',
    FLOW_END = 'f',
    FLOW_END_AT_NEXT = 'n'
};

/* The stretches of a thread's time from the end of one call to the end of the next. */
enum off_cpu_part {
    OFF_CPU_BEFORE_CALL, /* up to the call's begin, or to the first failed poll before that */
    OFF_CPU_AMONG_POLLS, /* from that poll to the call's begin */
    OFF_CPU_IN_CALL,
    OFF_CPU_PART_COUNT
};

/* Weeks. Each time off the CPU is below this, even in a damaged file. */
#define OFF_CPU_LIMIT_NS (INT64_C(1) << 51)

/* Integer facts of a piece of a trace: the times at which it was cut, where they were given. */
#define PIECE_FROM_FACT "piece_from_ns"
#define PIECE_TO_FACT "piece_to_ns"
/* True if the job itself made the piece, since its spools were too large to gather. */
#define SHORTENED_FACT "is_shortened"
/* The name of the tool that recorded the calls, if we did not. It may have left out their partners.
 */
#define OTHER_TRACER_FACT "recorded_by"
/* How many of its sends and receives that tool has left without an envelope. */
#define UNNAMED_MESSAGES_FACT "unnamed_messages"
/* True if that tool knows no calls on windows, files or neighbourhoods. */
#define FEW_CALLS_FACT "knows_few_calls"

enum {
    UNKNOWN = -1,
    RANK_LIMIT = 1 << 22,
    /* Of the events in JSON and in Perfetto's format. Those of version 1 have no meanings, roles or
     * requests. */
    EVENT_FORMAT_VERSION = 2,
    /* In a trace, no two events of a thread share a time, since viewers disagree on how ties nest.
     * The gap is 2 ns because older Perfetto may read a duration 1 ns short. */
    STEP_NS = 2
};

/* Begins and ends nest properly on each thread. A slice's arguments come with its end. On an async
 * track, begins, ends and instants have their id in `flow`. */
struct event {
    int64_t time_ns;
    union {
        struct {
            int64_t bytes; /* or UNKNOWN, as are peer and tag */
            int32_t peer;  /* a world rank */
            int32_t tag;
        };
        struct {
            int64_t estimated_ns;
            int64_t observed_ns;
        };
        struct {
            int64_t preempted_ns; /* ready to run, but without a CPU */
            int64_t blocked_ns;   /* asleep, or blocked in the kernel */
        };
        /* Of a begin, or UNKNOWN. An imported slice has it among its details too, but those come
         * too late for a writer that writes the begin by itself. */
        int64_t thread_time_ns;
    };
    union {
        uint64_t flow;
        /* Of a receive, until it is matched: how many receives that were posted earlier are still
         * open on its channel, which is its communicator, peer and tag. */
        uint64_t overtaken;
        uint64_t ordinal; /* of a collective: its number on its communicator */
        uint64_t number;  /* of a message in its channel, from the start of the run */
        uint64_t calls;
        int64_t error;
    };
    union {
        int64_t sent_ns;               /* receive with an arrow */
        const struct details *details; /* valid until the reader is used again */
    };
    uint32_t thread;
    union {
        uint32_t site;    /* before EVENT_SEND; an end has that of its begin, and need not say so */
        uint32_t request; /* from EVENT_SEND on; 0 for none */
    };
    uint32_t comm; /* 0 for none */
    uint16_t kind;
    uint16_t flags;
};

/* Field by field, since a compiler builds a whole struct on the stack, and copying it from there
 * stalls. */
ALWAYS_INLINE struct event *event_start(struct event *event, int64_t time_ns, uint32_t thread,
                                        enum event_kind kind)
{
    event->time_ns = time_ns;
    event->bytes = event->peer = event->tag = UNKNOWN;
    event->flow = 0;
    event->sent_ns = 0;
    event->thread = thread;
    event->site = event->comm = 0;
    event->kind = (uint16_t)kind;
    event->flags = 0;
    return event;
}

static inline struct event event_at(int64_t time_ns, uint32_t thread, enum event_kind kind)
{
    struct event event;

    return *event_start(&event, time_ns, thread, kind);
}

static inline bool event_has_site(const struct event *event)
{
    return event->kind < EVENT_SEND;
}

/* A collective is known on all its members by its communicator's id and its ordinal. So is a fence,
 * or another epoch of a window. */
static inline bool event_is_numbered_collective(const struct event *end)
{
    return end->comm && (end->flags & (EVENT_IS_COLLECTIVE | EVENT_FAILED)) == EVENT_IS_COLLECTIVE;
}

/* Of an end: whether its communicator, peer, tag and size are among the slice's arguments. */
static inline bool event_has_envelope(const struct event *end)
{
    return end->comm || end->flags & EVENT_IS_MPI_TIME;
}

static inline const struct details *event_details(const struct event *event)
{
    return event->flags & EVENT_HAS_DETAILS ? event->details : NULL;
}

static inline void event_set_details(struct event *event, const struct details *details)
{
    event->details = details;
    event->flags |= details ? EVENT_HAS_DETAILS : 0;
}

/* Requests. An operation that one call starts and another completes has a number in `request`:
 *
 *                   started by     completed by
 *     a send        EVENT_SEND     EVENT_COMPLETE
 *     a receive     EVENT_START    EVENT_RECEIVE, or EVENT_COMPLETE if no message is known for it
 *     a collective  EVENT_START    EVENT_COMPLETE
 *     an access     EVENT_START    EVENT_COMPLETE; it is to a window or a file
 *
 * MPI_Isendrecv starts a send and a receive under one number, and the receive completes both. Each
 * start of a persistent request is a request of its own.
 *
 * A completion belongs to the latest start with its number, on any thread of the process. Numbers
 * are reused, and may be large. Either half may be missing, as in a piece of a trace. A completion
 * whose start was not recorded is left out, or is a receive with the number 0, as a blocking one
 * is. In a trace of release 0.1.0 only receives are completed, by a guess, and there several may
 * share a start. */

/* One that takes no time, in the call that `within` belongs to. */
static inline struct event request_event(const struct event *within, enum event_kind kind,
                                         uint32_t request)
{
    struct event event = event_at(within->time_ns, within->thread, kind);

    event.request = request;
    return event;
}

/* The start of a collective has EVENT_IS_COLLECTIVE, and the `comm`, `ordinal`, root in `peer` and
 * `bytes` that the end of a blocking one has. If it is persistent, `ordinal` is that of the call
 * that made it, plus PERSISTENT_ROUND times the number of this start, from 1. */
#define PERSISTENT_ROUND (UINT64_C(1) << 32)

/* Of the start of a collective: what the call that made it is. */
struct meaning start_meaning(const struct event *start);
/* Makes it the start of the collective that has this end and this meaning. */
void start_describe_collective(struct event *start, const struct event *end,
                               struct meaning meaning);

/* What many events share: a name, a place in the source, and a meaning. */
struct site {
    char *name; /* NULL if the definition is lost; owns the other texts */
    const char *category;
    const char *function;
    const char *file;
    uint32_t line;
    struct meaning meaning;
};

/* It takes NULL too. A site whose definition is lost is a span. */
static inline struct meaning site_meaning(const struct site *site)
{
    return site ? site->meaning : (struct meaning){0};
}

/* Whether members meet in it. The collective calls on a window or a file have kinds of their own.
 */
static inline bool kind_is_collective(enum site_kind kind)
{
    return kind >= KIND_BARRIER && kind <= KIND_OTHER_COLLECTIVE;
}

/* Whether its calls are slices of the threads that make them, and hold those up. */
static inline bool library_runs_on_threads(enum library library)
{
    return library == LIBRARY_MPI || library == LIBRARY_TORCH;
}

static inline bool kind_is_on_file(enum site_kind kind)
{
    return kind >= KIND_FILE_OPEN && kind <= KIND_FILE_OTHER;
}

static inline bool kind_is_gpu_work(enum site_kind kind)
{
    return kind >= KIND_KERNEL && kind <= KIND_GPU_COPY;
}

static inline uint32_t meaning_packed(struct meaning meaning)
{
    return meaning.kind | (uint32_t)meaning.library << 8 | (uint32_t)meaning.traits << 16;
}

/* Replaces what this release does not know. */
struct meaning meaning_made_valid(struct meaning meaning);

/* A line on which slices nest: a real thread, or a track that stands for something else. */
struct thread {
    int32_t system_id;
    enum track_kind kind;
    uint32_t subprocess; /* from 1; 0 is the rank's own process */
    int32_t sort_index;  /* 0 if it has none */
    char name[THREAD_NAME_SIZE];
    enum track_role role;
};

#define EMPTY_PID_TEXT "\"\"" /* stands for an imported pid that is the empty string */

/* A further process of a rank: a child, or a pid of an imported trace. */
struct subprocess {
    int64_t system_id;
    char *name; /* owns the other texts */
    const char *labels;
    const char *pid_text; /* "" unless an imported pid was a string */
    int32_t sort_index;   /* as imported, or UNKNOWN */
};

/* Something that two processes both saw. If it has a `reading_ns`, `name` is an outside clock that
 * read so at `time_ns`. If not, it is a sync id: one side noted it at `time_ns`, and the other
 * asked for that between its `issued_ns` and its `time_ns`. */
struct sync_point {
    struct sync_point_block at;
    char *name;
};

struct group_run {
    struct rank_run ranks;
    int32_t start; /* the group rank of its first member */
};

struct group {
    ARRAY(struct group_run) runs;
    int32_t size;
    bool lacks_members; /* NCCL's, until nccl/members.h has found them */
};

/* The group rank of a world rank, or UNKNOWN. It takes NULL too. */
int32_t group_place_of(const struct group *group, int32_t rank);
/* False when memory runs out. */
MUST_CHECK bool group_add_member(struct group *group, int32_t rank);

/* A communicator, a window or a file. Its groups are indexes, or 0 if they are not known. */
struct comm {
    uint64_t id; /* 0 if the definition is lost */
    uint32_t group;
    uint32_t remote_group;
    int32_t own_rank;
    char *name; /* or NULL */
    enum comm_kind kind;
};

enum {
    PROCESS_TEXT_SIZE = 256,
    COMM_ID_TEXT_SIZE = 20
};

/* What is known of a rank once it has been through the pipeline. */
struct rank_outcome {
    int64_t unix_time_ns;   /* of time 0 */
    int64_t clock_error_ns; /* or UNKNOWN */
    int64_t has_several_clocks;
    int64_t coordinates[5];
    int64_t dropped, damaged_blocks, unmatched, unordered, moved, largest_move_ns;
    int64_t unnamed, uncertain; /* events without a name; calls with EVENT_UNCERTAIN */
    /* When its spool took no more, or 0; and for how long the job went on after that. */
    int64_t stopped_ns, unrecorded_ns;
    int64_t has_wrapped;
};

/* All that is known of a rank but its events, which refer to its lists by index. */
struct process {
    int32_t rank; /* UNKNOWN without a launcher */
    int32_t world_size;
    int64_t system_id;
    char host[PROCESS_TEXT_SIZE];
    char program[PROCESS_TEXT_SIZE];
    char run[PROCESS_TEXT_SIZE];
    char id[PROCESS_TEXT_SIZE];
    char layout[1024];
    char name[PROCESS_TEXT_SIZE]; /* given by the program, or "" */
    char family[64]; /* shared with the processes that it started, or that started it */
    bool leads_family;
    int32_t given_coordinates[5]; /* set by the program: 1 more than the coordinate, or 0 */
    details_buffer facts;         /* command_line, system, affinity and the like */
    details_buffer metadata;      /* set by the program */
    bool finished;
    bool exited; /* without MPI_Finalize */
    bool is_alive;
    int64_t copied_wall_ns; /* if only a copy of its rings was read: when that was made */

    /* Set if the events come from a trace: aligned, matched, and with time 0 at its start. */
    bool is_final;
    struct rank_outcome outcome;
    int64_t end_ns;
    char *clock_description; /* JSON, or NULL */

    char clock_name[16];
    uint64_t clock_id;
    int32_t clock_owner; /* the lowest rank that reads the same clock */
    struct calibration calibration;
    struct calibration newest_calibration; /* its own, with the freshest wall-clock time */
    ARRAY(struct marker) markers;
    bool has_aligned_times; /* though they are not final; its outcome says how well */
    uint64_t first_ticks;   /* both 0 if there are no events */
    uint64_t last_ticks;
    uint64_t stop_ticks; /* when a thread first found its spool full, or 0 */
    bool has_unordered_events;
    bool knows_unpaired_messages; /* from its outcome; the partners that were hidden are gone now */
    bool overwrites_events;
    bool has_wrapped;       /* its oldest events are overwritten */
    uint64_t kept_ticks;    /* from when on it has all; 0 if that is `first_ticks` */
    uint64_t skipped_ticks; /* the reader passes over all up to this, to save time; or 0 */
    const struct earlier_traffic *earlier; /* see spool/reader/seeking.h; or NULL */

    /* These may be set before reading, or rewinding. */
    uint64_t until_ticks;     /* events from this on are left out; 0 for no limit */
    int64_t open_until_ns;    /* what never ends lasts at least until this local time; 0 if not */
    bool numbers_messages;    /* needed on all ranks once any has wrapped */
    int64_t messages_from_ns; /* with that: earlier messages are left out; local time */

    ARRAY(struct site) sites;
    ARRAY(struct thread) threads;
    ARRAY(struct subprocess) subprocesses;
    ARRAY(struct sync_point) sync_points;
    ARRAY(struct group) groups;
    ARRAY(struct comm) comms;

    uint64_t dropped;
    uint64_t unlinked_messages; /* left out, because their place in the order is lost */
    uint64_t damaged_blocks;
    uint64_t first_damage_offset;
    bool is_cut_short; /* which counts as one damaged block */
};

void process_free(struct process *process);

/* These copy the texts, which may be NULL, and are false when memory runs out. A site keeps its
 * meaning, and a new one is a span. */
MUST_CHECK bool process_set_site(struct process *process, uint32_t site, const char *const texts[4],
                                 uint32_t line);
MUST_CHECK bool process_add_subprocess(struct process *process, struct subprocess subprocess);
MUST_CHECK bool process_add_sync_point(struct process *process, struct sync_point_block at,
                                       const char *name);
void process_note_damage(struct process *process, uint64_t offset);
int64_t process_local_ns(const struct process *process, uint64_t ticks);

static inline struct meaning process_meaning(const struct process *process, uint32_t site)
{
    return site < process->sites.count ? process->sites.items[site].meaning : (struct meaning){0};
}

bool process_calls(const struct process *process, enum library library);

/* NULL if it is not defined. */
static inline const struct comm *process_comm(const struct process *process, uint32_t comm)
{
    return comm < process->comms.count && process->comms.items[comm].id
               ? &process->comms.items[comm]
               : NULL;
}

const struct group *process_group(const struct process *process, uint32_t group);

/* Serves the next. */
int32_t process_world_rank_by_group(const struct process *process, const struct comm *comm,
                                    int32_t rank);

/* The world rank of the process that a call on `comm` addresses as `rank`, or UNKNOWN. */
ALWAYS_INLINE int32_t process_world_rank(const struct process *process, uint32_t comm, int32_t rank)
{
    const struct comm *known = rank >= 0 ? process_comm(process, comm) : NULL;

    if (!known)
        return UNKNOWN;
    return known->id == COMM_ID_WORLD && rank < process->world_size && rank < RANK_LIMIT
               ? rank
               : process_world_rank_by_group(process, known, rank);
}

#define UNNAMED_SITE "(unnamed)"

/* These take NULL, or a site whose definition is lost, too. */
const char *site_name(const struct site *site);
const char *site_category(const struct site *site);

/* "world", "self" or hexadecimal digits. */
void comm_id_text(uint64_t id, char text[COMM_ID_TEXT_SIZE]);

#endif
