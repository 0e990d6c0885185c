/* The records in a ring. Each is a 32-bit head and up to 15 more words:
 *
 *     head = ticks since the thread's previous record << 14 | code
 *
 * A code below SITE_CODE_BASE is kind << 4 | words that follow. From there on, a code begins a span
 * at site (code - SITE_CODE_BASE). From REPEAT_CODE_BASE on, it repeats the record that starts
 * (code - REPEAT_CODE_BASE) words earlier in the same chunk. A span thus takes 8 bytes, and so does
 * an MPI call whose arguments were seen before. */
#ifndef RANKWEAVE_SPOOL_FORMAT_RECORD_FORMAT_H
#define RANKWEAVE_SPOOL_FORMAT_RECORD_FORMAT_H

#include "base/hash.h"

#include <stdint.h>

enum {
    CODE_BITS = 14,
    CODE_LIMIT = 1 << CODE_BITS,
    DELTA_LIMIT = 1 << (32 - CODE_BITS),
    SITE_CODE_BASE = 1024,
    REPEAT_CODE_BASE = 8192,
    CODED_SITE_LIMIT = REPEAT_CODE_BASE - SITE_CODE_BASE,
    REPEAT_DISTANCE_LIMIT = CODE_LIMIT - REPEAT_CODE_BASE,
    RECORD_WORD_LIMIT = 16,
    AWAITED_LIMIT = 4 /* of a longer list of requests, only the digest is recorded */
};

#define RECORD_CODE(kind, words) ((uint32_t)(kind) << 4 | (uint32_t)(words))
#define WORDS_OF(type) ((uint32_t)(sizeof(type) / sizeof(uint32_t)))

/* A record may stop short of its struct; the missing fields are then zero. */
enum record_kind {
    RECORD_TIME = 1, /* struct wide: sets the time when a delta does not fit */
    RECORD_BEGIN,    /* one word: a site too high for a code */
    RECORD_END,
    RECORD_ENTER,    /* struct enter_record */
    RECORD_LEAVE,    /* nothing, or struct leave_record up to what the call produced */
    RECORD_FAIL,     /* one word, the error code; takes the place of a leave */
    RECORD_START,    /* struct handle_record: a persistent request, before the call */
    RECORD_CANCEL,   /* struct handle_record */
    RECORD_RELEASE,  /* struct handle_record: the request was freed */
    RECORD_COMPLETE, /* struct complete_record, between enter and leave */
    RECORD_AWAIT,    /* struct handle_record: a request that the open call waits for */
    RECORD_POLLS,    /* struct polls_record, updated in place while the run lasts */
    RECORD_NOTE,     /* struct note_record; a struct details follows, beyond the counted words */
    RECORD_NCCL_ENQUEUE, /* struct nccl_enqueue_record */
    RECORD_NCCL_START,   /* this and the next: struct nccl_channel_record */
    RECORD_NCCL_END,
    RECORD_NCCL_DESTROY, /* one word: the communicator */
    RECORD_OFF_CPU,      /* struct off_cpu_record */
    RECORD_AWAIT_MANY,   /* struct wide: the digest of the requests that the open call waits for */
    RECORD_FILE_CALLS,   /* struct file_calls_record, updated in place while the run lasts */
    RECORD_FILE_OPENED   /* one word: the communicator of the file that the open call has opened */
};

/* Records are only aligned to 4 bytes. */
struct wide {
    uint32_t low, high;
};

static inline struct wide wide_from(uint64_t value)
{
    return (struct wide){(uint32_t)value, (uint32_t)(value >> 32)};
}

static inline uint64_t wide_value(struct wide wide)
{
    return (uint64_t)wide.high << 32 | wide.low;
}

/* What a call does with its envelope. One that leaves a handle does so without blocking. */
enum call_role {
    ROLE_PLAIN,     /* the envelope is only shown */
    ROLE_SEND,      /* starts a message */
    ROLE_RECEIVE,   /* takes a place in the order of receives */
    ROLE_EXCHANGE,  /* both */
    ROLE_MATCH,     /* takes that place for a later ROLE_COLLECT; the handle is a message's */
    ROLE_COLLECT,   /* receives the message named by the RECORD_START that follows */
    ROLE_PROBE,     /* shows the envelope that it found */
    ROLE_SEND_PLAN, /* makes a persistent request */
    ROLE_RECEIVE_PLAN,
    ROLE_PARTITIONED_SEND_PLAN,
    ROLE_PARTITIONED_RECEIVE_PLAN,
    ROLE_COLLECTIVE, /* peer is the root, and tag counts the communicator's collectives */
    ROLE_BARRIER,    /* a collective that nobody leaves before all have entered */
    ROLE_COLLECTIVE_PLAN,
    ROLE_WAIT,
    ROLE_UNTIMED, /* a poll that succeeded; its entry was not timed */
    ROLE_LIFETIME /* MPI_Init and MPI_Finalize; other calls may be recorded inside */
};

/* MPI libraries disagree on these values. */
enum {
    PEER_ANY = -1,
    PEER_NONE = -2,
    PEER_SELF_AS_ROOT = -3,
    TAG_ANY = -1
};

enum {
    ROLE_SHIFT = 24,
    HIDDEN_SITE = 0 /* the call only keeps the order of messages; it is not shown */
};

/* Ranks are those within the communicator. */
struct enter_record {
    uint32_t site_and_role;
    uint32_t comm;
    int32_t peer;
    int32_t tag;
    union {
        int32_t source;    /* ROLE_EXCHANGE: this and the next are the receiving half */
        uint32_t partners; /* any other role: the group that the call depends on, or 0 */
    };
    int32_t source_tag;
};

/* Handles are recycled, also between threads. Each new one therefore takes the next serial number
 * of the process. A call that uses a handle notes the latest number before it enters MPI, and
 * means the newest handle of that value which existed by then. */
struct handle_record {
    struct wide handle;
    uint32_t serial;
};

enum status_flags {
    STATUS_PRESENT = 1,
    STATUS_CANCELLED = 2,
    STATUS_KEEPS_HANDLE = 4, /* MPI_Request_get_status */
    STATUS_NEVER_FILLED =
        8 /* in a leave: the new request will complete with a meaningless status */
};

struct status_record {
    int32_t source;
    int32_t tag;
    uint32_t bytes_low;
    uint32_t bytes_high_and_flags; /* flags in the top byte */
};

struct leave_record {
    struct wide bytes;
    struct handle_record created;
    struct status_record status;
};

/* A blocking receive needs only this, so it has a kind of its own size: a leave of 4 words. */
enum {
    LEAVE_WITH_BYTES = WORDS_OF(struct wide),
    LEAVE_WITH_STATUS_ONLY = WORDS_OF(struct status_record),
    LEAVE_WITH_HANDLE = WORDS_OF(struct wide) + WORDS_OF(struct handle_record),
    LEAVE_WITH_ALL = WORDS_OF(struct leave_record)
};

struct complete_record {
    struct handle_record request;
    struct status_record status;
};

/* The digest of a list of requests is the exclusive or of these. It has a fixed size, and yet a
 * reader that knows which requests exist can tell which of them were listed. */
static inline uint64_t handle_digest(uint64_t handle)
{
    return hash_add(0, handle);
}

#define POLLED_COMM_MASK ((UINT32_C(1) << 29) - 1)

enum polled_form {
    POLLED_UNKNOWN,
    POLLED_REQUESTS,
    POLLED_MESSAGE,
    POLLED_WINDOW
};

/* What the timed polls of a run asked about, but for the first. */
struct polled {
    uint32_t form : 2;
    uint32_t varies : 1; /* they did not all ask the same */
    uint32_t comm : 29;
    union {
        struct wide digest;
        struct {
            int32_t peer, tag;
        };
    };
};

struct polls_record {
    uint32_t site;
    uint32_t calls;
    uint32_t observed_calls;     /* up to the last one that was timed */
    struct wide estimated_ticks; /* spent inside those */
    struct wide observed_ticks;  /* from the start of the first to the end of the last of those */
    struct polled polled;
};

/* Since the thread last entered a call, left one or began a run of polls. It comes just before the
 * next of those. */
struct off_cpu_record {
    struct wide preempted_ns, blocked_ns;
};

/* An event of the program's own, other than a begin or an end. */
enum note_type {
    NOTE_ARGUMENTS, /* of the innermost span; it has no site */
    NOTE_INSTANT,
    NOTE_COUNTER,
    NOTE_FLOW_START, /* this and the next two: the id */
    NOTE_FLOW_STEP,
    NOTE_FLOW_END,
    NOTE_ALLOCATED,   /* address and size; the site is the pool */
    NOTE_FREED,       /* the address */
    NOTE_LAUNCH,      /* the id of an arrow that starts in the innermost span */
    NOTE_SLICE,       /* start and end as they were given; the first detail names the track */
    NOTE_ASYNC_BEGIN, /* this and the next: the id */
    NOTE_ASYNC_END,
    NOTE_SAMPLER, /* spool/format/sample_format.h */
    NOTE_SLICE_IN_TICKS,
    NOTE_ARRIVAL, /* ticks and id of an arrow's end; the first detail names the track */
    NOTE_PUSH,    /* this and the next: the number of one of the thread's stacks of ranges */
    NOTE_POP
};

enum {
    NOTE_TEXT_LIMIT = 4096,
    NOTE_SIZE_LIMIT = 16384 /* for the details of one event */
};

/* In a note, an integer field with this key is the id of a stack. */
#define STACK_KEY "stack"

struct note_record {
    uint32_t site_and_type;
    struct wide values[2];
};

/* With the word that holds their size. */
static inline uint32_t words_of_details(uint32_t size)
{
    return 1 + size / 4 + (size % 4 != 0);
}

/* No monotonic clock gets that far: it is the year 2001. */
static inline int is_unix_time(int64_t given_ns)
{
    return given_ns >= INT64_C(1000000000000000000);
}

#endif
