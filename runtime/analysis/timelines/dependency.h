/* A dependency says that a segment of one timeline could not end before another timeline had
 * reached some point, its arrival. A front end states it as a message or as a part in a collective.
 * Resolving then replaces that by the arrival itself. docs/analysis.md has the whole account. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_DEPENDENCY_H
#define RANKWEAVE_ANALYSIS_TIMELINES_DEPENDENCY_H

#include <stdbool.h>
#include <stdint.h>

/* docs/waits.md defines them. */
enum wait_state {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_AT_BARRIER,
    WAIT_ALL_TO_ALL,
    WAIT_LATE_BROADCAST,
    WAIT_EARLY_REDUCE,
    WAIT_EARLY_SCAN,
    WAIT_NONBLOCKING_COLLECTIVE,
    WAIT_NEIGHBOUR_COLLECTIVE,
    WAIT_AT_WINDOW, /* a fence, or the making or freeing of a window */
    WAIT_LATE_POST,
    WAIT_LATE_COMPLETE,
    WAIT_FOR_LOCK,
    WAIT_FOR_PROGRESS,
    WAIT_LATE_UPDATE,
    WAIT_AT_FILE,
    WAIT_AT_END,
    WAIT_STATE_COUNT,
    /* It serves only the replay, since another dependency stands for its waiting. */
    NO_WAIT_STATE = WAIT_STATE_COUNT
};

enum dependency_form {
    DEPENDENCY_RESOLVED,
    DEPENDENCY_MESSAGE,
    DEPENDENCY_PART,
    /* A call that may have lasted until its partner called MPI, since data often moves only then.
     * It has a `message`, with the partner as the sender, and the time from which it could have
     * ended. */
    DEPENDENCY_PROGRESS
};

/* These fill the bit-fields below. The masks show the compiler that a value fits. */
enum {
    SEGMENT_MASK = (1 << 28) - 1,
    NO_SEGMENT = SEGMENT_MASK,
    SERIES_MASK = (1 << 22) - 1,
    POSITION_MASK = (1 << 24) - 1,
    STATE_MASK = (1 << 5) - 1
};

_Static_assert((int)WAIT_STATE_COUNT <= STATE_MASK, "a state must fit its bit-field");

enum {
    /* A call that is shorter than this is not searched for waiting that the trace only suggests. */
    LONG_CALL_NS = 100000
};

#define NO_TIMELINE UINT32_MAX
#define SENT_AFTER_PIECE INT64_MAX

/* Needs no padding between 32-bit fields. */
typedef int64_t packed_ns __attribute__((aligned(4)));

/* A receive, which depends on the call that sent its message. */
struct message {
    packed_ns sent_ns; /* or SENT_AFTER_PIECE */
    int32_t sender;
    uint32_t posted_segment; /* or NO_SEGMENT */
};

/* One timeline's part in a collective. It depends on the last of the awaited parts. */
struct part {
    uint32_t ordinal; /* of the collective in its series */
    /* In a scan, whose parts depend only on those up to their own; or a neighbour's world rank. */
    uint32_t position : 24;
    uint32_t is_scan : 1;
    uint32_t is_request : 1; /* the segment only starts it, and a later one waits */
    /* Whom it waits for depends on the library, as in the tree of a reduction. So it is taken to
     * wait for those who arrive before it ends, and for no others. */
    uint32_t may_end_first : 1;
    union {
        uint32_t completed_segment; /* with is_request; NO_SEGMENT if the trace does not say */
        uint32_t operation;         /* with outlasts_segment: an index into the timeline's */
    };
};

struct dependency {
    uint32_t segment : 28;
    uint32_t form : 2;
    /* An operation on a GPU goes on while others begin, so its wait can cover several segments.
     * Once resolved, `arrival_ns` is then no later than the operation's end. */
    uint32_t outlasts_segment : 1;
    /* A part in a collective to which every member of its series contributes. */
    uint32_t is_joint : 1;
    union {
        struct message message;
        struct {
            uint32_t series : 22; /* of a collective; 0 for none */
            /* It only says who was waited for. Another dependency has the true arrival, for the
             * replay. */
            uint32_t is_not_replayed : 1;
            /* The transfer runs beside the timeline, which only awaits its end. So the segment ends
             * that long after the arrival, however early it begins. */
            uint32_t transfers_aside : 1;
            uint32_t state : 5;
            uint32_t is_awaited : 1;   /* others depend on the start of its segment */
            uint32_t can_wait : 1;     /* if not, it only says that the timeline took part */
            uint32_t synchronises : 1; /* no member goes on before all have arrived */
            union {
                struct part part;
                /* The joint parts of one collective get the same series and point. */
                struct {
                    packed_ns arrival_ns;
                    uint32_t cause; /* the id of the timeline that arrived, or NO_TIMELINE */
                };
            };
        };
    };
};

/* Some dependencies have no numbers to match them by. So one call gives a signal on a channel, such
 * as a window and a target, and another takes it by its time. */
enum signal_role {
    SIGNAL_GIVEN,
    SIGNAL_TAKEN_IN_TURN, /* each is taken once, in order, as an epoch's are */
    SIGNAL_TAKEN_IF_SEEN, /* the last one that another rank gave meanwhile, as for a lock */
    SIGNAL_POLLED         /* the same, if it came shortly before a loop of calls ended */
};

struct signal {
    uint64_t channel;
    uint32_t first,
        last; /* the segments that may wait for it; it is given where the first starts */
    uint8_t role, state;
    bool must_be_given; /* if it was not, the time is unmatched */
};

_Static_assert(sizeof(struct dependency) == 20, "there may be one for every slice");

#endif
