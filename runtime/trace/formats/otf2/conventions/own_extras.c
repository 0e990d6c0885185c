#include "trace/formats/otf2/conventions/own_extras.h"

#include <string.h>

const char *const extra_names[EXTRA_COUNT] = {
    [EXTRA_FUNCTION] = OWN_PREFIX "function",
    [EXTRA_CALL_SITE] = OWN_PREFIX "call_site",
    [EXTRA_MESSAGE] = OWN_PREFIX "message",
    [EXTRA_BYTES] = OWN_PREFIX "bytes",
    [EXTRA_COMM] = OWN_PREFIX "comm",
    [EXTRA_PEER] = OWN_PREFIX "peer",
    [EXTRA_TAG] = OWN_PREFIX "tag",
    [EXTRA_ORDINAL] = OWN_PREFIX "collective",
    [EXTRA_ERROR] = OWN_PREFIX "error",
    [EXTRA_FLAGS] = OWN_PREFIX "flags",
    [EXTRA_INSTANT] = OWN_PREFIX "instant",
    [EXTRA_ASYNC_ID] = OWN_PREFIX "async_id",
    [EXTRA_FAILED_POLLS] = OWN_PREFIX "failed_calls",
    [EXTRA_OBSERVED_NS] = OWN_PREFIX "observed_ns",
    [EXTRA_PARTNERS] = OWN_PREFIX "partners",
    [EXTRA_STARTS] = OWN_PREFIX "starts",
    [EXTRA_COMPLETES] = OWN_PREFIX "completes",
    [EXTRA_PREEMPTED_NS + OFF_CPU_BEFORE_CALL] = OWN_PREFIX "preempted_before_ns",
    [EXTRA_PREEMPTED_NS + OFF_CPU_AMONG_POLLS] = OWN_PREFIX "preempted_among_polls_ns",
    [EXTRA_PREEMPTED_NS + OFF_CPU_IN_CALL] = OWN_PREFIX "preempted_ns",
    [EXTRA_BLOCKED_NS + OFF_CPU_BEFORE_CALL] = OWN_PREFIX "blocked_before_ns",
    [EXTRA_BLOCKED_NS + OFF_CPU_AMONG_POLLS] = OWN_PREFIX "blocked_among_polls_ns",
    [EXTRA_BLOCKED_NS + OFF_CPU_IN_CALL] = OWN_PREFIX "blocked_ns",
};

#define FIELD(type, name, member, is_text)                                                        \
    {                                                                                             \
        OWN_PREFIX name, offsetof(struct type, member), sizeof((struct type *)0)->member, is_text \
    }

const struct stored_field stored_process_fields[] = {
    FIELD(process, "pid", system_id, false),
    FIELD(process, "host", host, true),
    FIELD(process, "program", program, true),
    FIELD(process, "name", name, true),
    FIELD(process, "id", id, true),
    FIELD(process, "finished", finished, false),
    FIELD(process, "exited", exited, false),
    FIELD(process, "tp", outcome.coordinates[0], false),
    FIELD(process, "cp", outcome.coordinates[1], false),
    FIELD(process, "dp", outcome.coordinates[2], false),
    FIELD(process, "pp", outcome.coordinates[3], false),
    FIELD(process, "ep", outcome.coordinates[4], false),
    FIELD(process, "clock_error_ns", outcome.clock_error_ns, false),
    FIELD(process, "has_several_clocks", outcome.has_several_clocks, false),
    FIELD(process, "dropped", outcome.dropped, false),
    FIELD(process, "damaged_blocks", outcome.damaged_blocks, false),
    FIELD(process, "unmatched", outcome.unmatched, false),
    FIELD(process, "unordered", outcome.unordered, false),
    FIELD(process, "stopped_ns", outcome.stopped_ns, false),
    FIELD(process, "has_wrapped", outcome.has_wrapped, false),
    {0}};

const struct stored_field stored_thread_fields[] = {FIELD(thread, "tid", system_id, false),
                                                    FIELD(thread, "name", name, true),
                                                    FIELD(thread, "kind", kind, false),
                                                    FIELD(thread, "role", role, false),
                                                    FIELD(thread, "child", subprocess, false),
                                                    FIELD(thread, "sort_index", sort_index, false),
                                                    {0}};

int64_t stored_field_get(const struct stored_field *field, const void *object)
{
    const void *at = (const char *)object + field->offset;

    return field->size == sizeof(bool)      ? *(const bool *)at
           : field->size == sizeof(int32_t) ? *(const int32_t *)at
                                            : *(const int64_t *)at;
}

void stored_field_set(const struct stored_field *field, void *object, int64_t value)
{
    void *at = (char *)object + field->offset;

    if (field->size == sizeof(bool))
        *(bool *)at = value;
    else if (field->size == sizeof(int32_t))
        *(int32_t *)at = (int32_t)value;
    else
        *(int64_t *)at = value;
}

void implied_envelope_add(struct implied_envelope *implied, const struct event *event)
{
    if (!implied->count++ || event->kind == EVENT_SEND)
        *implied = (struct implied_envelope){event->bytes, event->peer, event->tag, event->comm,
                                             implied->count};
}

void implied_envelope_apply(const struct implied_envelope *implied, enum site_kind kind,
                            struct event *end)
{
    bool is_shown = implied->count == 1 || (implied->count && kind == KIND_EXCHANGE);

    end->bytes = is_shown ? implied->bytes : UNKNOWN;
    end->peer = is_shown ? implied->peer : UNKNOWN;
    end->tag = is_shown ? implied->tag : UNKNOWN;
    end->comm = is_shown ? implied->comm : 0;
}
