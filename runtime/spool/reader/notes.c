#include "spool/reader/notes.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "spool/format/file_format.h"
#include "spool/reader/ranges.h"

#include <string.h>

enum {
    ROOM_SIZE = 4 * NOTE_ROOM
};

/* NULL if it has none, or they are damaged. */
static const struct details *note_details(const struct record *record)
{
    const struct details *details = (const struct details *)(record->payload + record->words);
    struct detail detail;

    if (!details->size || !details_are_valid(details->bytes, details->size))
        return NULL;
    /* Only damage can put text here that writers would take for JSON. */
    for (size_t offset = 0; details_next(details, &offset, &detail);)
        if (detail.type == DETAIL_JSON)
            return NULL;
    return details;
}

void note_decoder_attach(struct note_decoder *decoder, struct event *event,
                         const struct details *details)
{
    if (!details)
        return;
    if (!decoder->room && (decoder->room = malloc(ROOM_SIZE)))
        decoder->capacity = ROOM_SIZE;
    decoder->out_of_memory |= !decoder->room;
    if (!decoder->room || details_span(details) > decoder->capacity - decoder->used)
        return;
    event_set_details(event, memcpy(decoder->room + decoder->used, details, details_span(details)));
    decoder->used += details_span(details);
}

static void add_stack(struct note_decoder *decoder, uint32_t stack, details_buffer *arguments)
{
    const char *text = code_stack_text(decoder->code, stack);

    decoder->out_of_memory |=
        !text || (*text && !details_set(arguments,
                                        &(struct detail){STACK_KEY, DETAIL_STRING, .text = text,
                                                         .length = strlen(text)},
                                        sizeof(struct details) + NOTE_SIZE_LIMIT));
}

void note_decoder_describe_call(struct note_decoder *decoder, struct event *end, uint32_t site,
                                const char *path)
{
    decoder->draft.count = 0;
    decoder->out_of_memory |= path && !details_add_string(&decoder->draft, PATH_KEY, path);
    if (site < decoder->code->stacks_of_sites.count)
        add_stack(decoder, decoder->code->stacks_of_sites.items[site], &decoder->draft);
    note_decoder_attach(decoder, end, details_in(&decoder->draft));
}

void note_decoder_add_arguments(struct note_decoder *decoder, const struct record *record,
                                details_buffer *arguments)
{
    const struct details *details = note_details(record);
    struct detail detail;

    for (size_t offset = 0; details_next(details, &offset, &detail);)
        if (detail.is_field && detail.type == DETAIL_INTEGER && strcmp(detail.key, STACK_KEY) == 0)
            add_stack(decoder, (uint32_t)detail.integer, arguments);
        else
            decoder->out_of_memory |=
                !details_set(arguments, &detail, sizeof *details + NOTE_SIZE_LIMIT);
}

/* The allocation or release itself, and then what the pool holds. */
static size_t decode_memory(struct note_decoder *decoder, const struct record *record,
                            const struct note_record *note, struct event *events)
{
    bool is_allocation = note_type_of(record) == NOTE_ALLOCATED;
    uint64_t address = wide_value(note->values[0]), size = wide_value(note->values[1]);
    uint64_t key = hash_add(hash_add(0, events->site), address);
    uint64_t *pool = map_insert(&decoder->pool_bytes, events->site);
    uint64_t *live =
        is_allocation ? map_insert(&decoder->sizes, key) : map_find(&decoder->sizes, key);
    details_buffer *draft = &decoder->draft;
    char text[ADDRESS_TEXT_SIZE];

    if (!pool || (is_allocation && !live)) {
        decoder->out_of_memory = true;
        return 0;
    }
    /* An address that is allocated twice has been freed in between. */
    *pool += (is_allocation ? size : 0) - (live ? *live : 0);
    draft->count = 0;
    bool drafted = details_add_string(draft, "address", address_text(address, text)) &&
                   details_add_integer(draft, is_allocation ? "allocated" : "freed",
                                       (int64_t)(is_allocation ? size
                                                 : live        ? *live
                                                               : 0));
    note_decoder_add_arguments(decoder, record, draft);
    note_decoder_attach(decoder, &events[0], details_in(draft));
    if (is_allocation)
        *live = size;
    else if (live)
        map_remove(&decoder->sizes, key);
    events[1] = event_at(events->time_ns, events->thread, EVENT_COUNTER);
    events[1].site = events->site;
    draft->count = 0;
    decoder->out_of_memory |= !drafted || !details_add_integer(draft, "bytes", (int64_t)*pool);
    note_decoder_attach(decoder, &events[1], details_in(draft));
    return 2;
}

/* An arrow needs a slice to end on, and the program may have none open. */
static size_t decode_flow(enum flow_part part, uint64_t id, struct event *events)
{
    events[1] = events[0];
    events[1].kind = EVENT_FLOW;
    events[1].tag = (int32_t)part;
    events[1].flow = id;
    events[0].kind = EVENT_BEGIN;
    events[0].tag = UNKNOWN;
    events[2] = event_at(events->time_ns, events->thread, EVENT_END);
    return 3;
}

size_t note_decode(struct note_decoder *decoder, const struct record *record, int64_t time_ns,
                   struct event events[NOTE_EVENT_LIMIT])
{
    static const enum flow_part parts[] = {FLOW_START, FLOW_STEP, FLOW_END};
    enum note_type type = note_type_of(record);
    struct note_record note;

    record_payload(record, &note, sizeof note);
    *events = event_at(time_ns, record->thread, EVENT_INSTANT);
    events->site = record->site % SITE_LIMIT;
    events->tag = 't';
    switch (type) {
    case NOTE_INSTANT:
        break;
    case NOTE_COUNTER:
        events->kind = EVENT_COUNTER;
        events->tag = UNKNOWN;
        break;
    case NOTE_FLOW_START:
    case NOTE_FLOW_STEP:
    case NOTE_FLOW_END:
        return decode_flow(parts[type - NOTE_FLOW_START], wide_value(note.values[0]), events);
    case NOTE_ALLOCATED:
    case NOTE_FREED:
        return decode_memory(decoder, record, &note, events);
    case NOTE_LAUNCH:
        events->kind = EVENT_FLOW;
        events->tag = FLOW_START;
        events->flow = wide_value(note.values[0]);
        return 1;
    case NOTE_PUSH:
        ranges_push(decoder, record, wide_value(note.values[0]));
        return 0;
    case NOTE_POP:
        return ranges_pop(decoder, record, wide_value(note.values[0]), events);
    case NOTE_SLICE_IN_TICKS:
    case NOTE_ARRIVAL:
        events->kind = EVENT_UNORDERED;
        events->tag = type == NOTE_ARRIVAL ? FLOW_END : UNORDERED_IN_TICKS;
        events->bytes = (int64_t)wide_value(note.values[0]);
        events->flow = wide_value(note.values[1]);
        break;
    case NOTE_SLICE:
    case NOTE_ASYNC_BEGIN:
    case NOTE_ASYNC_END:
        events->kind = EVENT_UNORDERED;
        events->tag = type == NOTE_SLICE ? 'X' : type == NOTE_ASYNC_BEGIN ? 'b' : 'e';
        events->bytes = (int64_t)wide_value(note.values[0]);
        events->flow = wide_value(note.values[type == NOTE_SLICE]);
        break;
    default:
        return 0;
    }
    decoder->draft.count = 0;
    note_decoder_add_arguments(decoder, record, &decoder->draft);
    note_decoder_attach(decoder, events, details_in(&decoder->draft));
    return 1;
}

void note_decoder_free(struct note_decoder *decoder)
{
    for (size_t i = 0; i < decoder->ranges.count; i++)
        ARRAY_FREE(decoder->ranges.items[i].details);
    ARRAY_FREE(decoder->ranges);
    map_free(&decoder->sizes);
    map_free(&decoder->pool_bytes);
    ARRAY_FREE(decoder->draft);
    free(decoder->room);
    *decoder = (struct note_decoder){.code = decoder->code};
}

const char *unordered_track(const struct event *event, details_buffer *buffer)
{
    const struct details *details = event_details(event);
    struct detail track;
    size_t offset = 0;

    buffer->count = 0;
    if (!details_next(details, &offset, &track) || !track.is_field || track.type != DETAIL_STRING)
        return "slices";
    return details_add_packed(buffer, details->bytes + offset, details->size - offset) ? track.text
                                                                                       : NULL;
}
