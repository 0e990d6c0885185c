#include "trace/import/described_lists.h"

#include "trace/model/meaning_words.h"

#include <errno.h>
#include <string.h>

bool stated_fields_take(struct stated_fields *fields, const struct detail *detail)
{
    if (!detail->is_field)
        return false;
    if (detail->type == DETAIL_INTEGER && strcmp(detail->key, REQUEST_KEY) == 0) {
        fields->request = (uint32_t)detail->integer;
        return true;
    }
    enum call_list list =
        detail->type == DETAIL_STRING ? call_list_of_key(detail->key) : LIST_COUNT;
    if (list != LIST_COUNT)
        fields->lists[list] = detail->text;
    return list != LIST_COUNT;
}

static struct event listed_event(const struct listing_call *call, enum call_list list,
                                 uint64_t number)
{
    struct event event = event_at(call->record->time_ns, 0, EVENT_START + list);

    if (list == LIST_PARTNERS)
        event.peer = number < RANK_LIMIT ? (int32_t)number : UNKNOWN;
    else
        event.request = (uint32_t)number;
    if (list == LIST_STARTS && call->end && event_is_numbered_collective(call->end))
        start_describe_collective(&event, call->end, call->meaning);
    return event;
}

static int64_t count_in(const json_t *object, const char *key, int64_t limit)
{
    const json_t *value = json_object_get(object, key);
    int64_t count = json_integer_value(value);

    return json_is_integer(value) && count >= 0 && count < limit ? count : UNKNOWN;
}

static bool add_persistent_collective(const struct listing_call *call, const json_t *item)
{
    uint64_t id = comm_id_in(json_string_value(json_object_get(item, "comm")));
    const char *words = json_string_value(json_object_get(item, MEANING_KEY));
    struct event start = event_at(call->record->time_ns, 0, EVENT_START);
    struct event envelope = {.peer = (int32_t)count_in(item, "root", RANK_LIMIT),
                             .bytes = count_in(item, "bytes", INT64_MAX),
                             .ordinal = (uint64_t)count_in(item, "round", PERSISTENT_ROUND) *
                                            PERSISTENT_ROUND +
                                        (uint32_t)count_in(item, "collective", PERSISTENT_ROUND)};
    struct meaning meaning;

    start.request = (uint32_t)json_integer_value(json_object_get(item, REQUEST_KEY));
    if (id && words && meaning_parse(words, &meaning)) {
        envelope.comm = described_comm(call->comms, call->process, id,
                                       json_string_value(json_object_get(item, "comm_name")));
        if (!envelope.comm)
            return false;
        start_describe_collective(&start, &envelope, meaning);
    }
    return nesting_add_point(call->nesting, call->record, &start);
}

/* Moves past "[part,preempted,blocked]". False if that is not what stands there. */
static bool take_off_cpu(const char **text, struct event *event)
{
    uint64_t numbers[3];
    const char *at = *text;

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *after;

        if (*at++ != (i ? ',' : '['))
            return false;
        numbers[i] = strtoull(at, &after, 10);
        if (after == at || numbers[i] >= (i ? OFF_CPU_LIMIT_NS : OFF_CPU_PART_COUNT))
            return false;
        at = after;
    }
    event->request = (uint32_t)numbers[0];
    event->preempted_ns = (int64_t)numbers[1];
    event->blocked_ns = (int64_t)numbers[2];
    *text = at + 1;
    return *at == ']';
}

/* Reads up to the first item that makes no sense. Numbers are too common to leave to jansson. */
static bool add_list(const struct listing_call *call, enum call_list list, const char *at)
{
    const char *end = at + strlen(at);
    bool added = true;

    while (added && *(at += strspn(at, ", "))) {
        if (list == LIST_OFF_CPU) {
            struct event event = event_at(call->record->time_ns, 0, EVENT_OFF_CPU);

            if (!take_off_cpu(&at, &event))
                break;
            added = nesting_add_point(call->nesting, call->record, &event);
        } else if (*at >= '0' && *at <= '9') {
            char *after;
            struct event event = listed_event(call, list, strtoull(at, &after, 10));

            added = nesting_add_point(call->nesting, call->record, &event);
            at = after;
        } else if (*at == '{' && list == LIST_STARTS) {
            json_error_t place;

            errno = 0;
            json_t *item = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &place);
            if (!item)
                return errno != ENOMEM;
            added = add_persistent_collective(call, item);
            json_decref(item);
            at += place.position;
        } else {
            break;
        }
    }
    return added;
}

bool add_listed_events(const struct listing_call *call, const struct stated_fields *fields)
{
    for (enum call_list list = 0; list < LIST_COUNT; list++)
        if (fields->lists[list] && !add_list(call, list, fields->lists[list]))
            return false;
    return true;
}
