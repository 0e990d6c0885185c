/* How our archives keep what OTF2 has no record for: in attributes and properties, which other
 * tools show or pass over. docs/otf2.md lists them. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_CONVENTIONS_OWN_EXTRAS_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_CONVENTIONS_OWN_EXTRAS_H

#include "trace/model/model.h"

#define OWN_PREFIX "rankweave::"
/* Score-P's attribute for the place of a call. */
#define SOURCE_ATTRIBUTE "SOURCE_CODE_LOCATION"

/* How the names of properties start. No definition may have two of one name. */
#define COMM_PROPERTY OWN_PREFIX "comm" /* and its number: its id and its kind */
#define FACT_PROPERTY OWN_PREFIX "fact::"
#define METADATA_PROPERTY OWN_PREFIX "metadata::"
/* And its number. The value has a line each for the pid, the name, the labels and the pid's text.
 */
#define CHILD_PROPERTY OWN_PREFIX "child"
/* Before a key whose value is JSON, in a property or an attribute. */
#define JSON_MARK "json::"

/* Attributes. */
enum extra {
    /* Of an Enter. */
    EXTRA_FUNCTION,
    EXTRA_CALL_SITE, /* tells calls apart whose function, file and line are the same */
    EXTRA_ASYNC_ID,
    /* Of a send and of its receive. Their order does not show the pairs where a receive was freed,
     * hidden or matched by a probe. */
    EXTRA_MESSAGE,
    /* Of a Leave, from here on. These four are the envelope of a call, where its records do not
     * imply it, and the size is always there then. They also describe a receive whose send the
     * trace lacks. */
    EXTRA_BYTES,
    EXTRA_COMM,
    EXTRA_PEER,
    EXTRA_TAG,
    EXTRA_ORDINAL, /* also of the completion of a nonblocking collective */
    EXTRA_ERROR,
    EXTRA_FLAGS,
    EXTRA_INSTANT, /* its scope */
    EXTRA_FAILED_POLLS,
    EXTRA_OBSERVED_NS,
    /* Lists of numbers, as texts. */
    EXTRA_PARTNERS,
    EXTRA_STARTS,
    EXTRA_COMPLETES,
    /* One of each for every off_cpu_part. */
    EXTRA_PREEMPTED_NS,
    EXTRA_BLOCKED_NS = EXTRA_PREEMPTED_NS + OFF_CPU_PART_COUNT,
    EXTRA_COUNT = EXTRA_BLOCKED_NS + OFF_CPU_PART_COUNT
};

extern const char *const extra_names[EXTRA_COUNT];

/* Those that EXTRA_FLAGS holds. */
#define REMARK_FLAGS (EVENT_UNFINISHED | EVENT_UNCERTAIN | EVENT_ESTIMATED | EVENT_CLIPPED)

/* A member of a struct that a property holds. */
struct stored_field {
    const char *property; /* NULL ends a list */
    size_t offset, size;
    bool is_text;
};

extern const struct stored_field stored_process_fields[], stored_thread_fields[];

int64_t stored_field_get(const struct stored_field *field, const void *object);
void stored_field_set(const struct stored_field *field, void *object, int64_t value);

/* What the records within a call say of its envelope. */
struct implied_envelope {
    int64_t bytes;
    int32_t peer, tag;
    uint32_t comm;
    uint32_t count;
};

/* Takes a message, a completion or the end of a collective. */
void implied_envelope_add(struct implied_envelope *implied, const struct event *event);
/* A call shows its only message, and one that exchanges shows what it sends. */
void implied_envelope_apply(const struct implied_envelope *implied, enum site_kind kind,
                            struct event *end);

#endif
