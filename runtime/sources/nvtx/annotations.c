#include "sources/nvtx/annotations.h"

#include "record/api/note.h"
#include "record/session/session.h"
#include "sources/nvtx/threads.h"

#include <string.h>

enum {
    /* The id of a range that may end on any thread holds its site above a serial number. */
    SERIAL_BITS = 32
};

static const char *message_of(const nvtxEventAttributes_t *attributes, char wide[SITE_TEXT_LIMIT])
{
    switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return attributes->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return narrow_text(attributes->message.unicode, wide);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)attributes->message.registered;
    default:
        return NULL;
    }
}

static void read_payload(const struct domain *domain, const nvtxEventAttributes_t *attributes,
                         struct annotation *annotation)
{
    const char *key = "payload";

    switch (attributes->payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
        annotation_add_unsigned(annotation, key, attributes->payload.ullValue);
        break;
    case NVTX_PAYLOAD_TYPE_INT64:
        annotation_add(annotation, rankweave_int(key, attributes->payload.llValue));
        break;
    case NVTX_PAYLOAD_TYPE_DOUBLE:
        annotation_add(annotation, rankweave_float(key, attributes->payload.dValue));
        break;
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
        annotation_add(annotation, rankweave_int(key, attributes->payload.uiValue));
        break;
    case NVTX_PAYLOAD_TYPE_INT32:
        annotation_add(annotation, rankweave_int(key, attributes->payload.iValue));
        break;
    case NVTX_PAYLOAD_TYPE_FLOAT:
        annotation_add(annotation, rankweave_float(key, attributes->payload.fValue));
        break;
    case PAYLOAD_TYPE_EXTENDED:
        payloads_read(domain, (const struct payload *)(uintptr_t)attributes->payload.ullValue,
                      (size_t)MAX(attributes->reserved0, 0), annotation);
        break;
    default:
        break;
    }
}

static void read_call(const struct nvtx_call *call, struct annotation *annotation)
{
    const nvtxEventAttributes_t *attributes = call->attributes;
    const struct domain *domain = domain_of(call->domain);

    annotation->name = NULL;
    annotation->count = 0;
    if (attributes) {
        annotation->name = message_of(attributes, annotation->wide_name);
        if (attributes->colorType == NVTX_COLOR_ARGB)
            annotation_add_hex(annotation, "color", "#", attributes->color & 0xffffff, 6);
        if (attributes->category) {
            const char *name = domain_look_up(domain, REGISTERED_CATEGORY, attributes->category);

            annotation_add(annotation, name ? rankweave_string("category", name)
                                            : rankweave_int("category", attributes->category));
        }
        read_payload(domain, attributes, annotation);
    }
    payloads_read(domain, call->payloads, call->payload_count, annotation);
}

/* Fills in the site, unless the note has one, and the arguments. Returns the site, or 0. */
static uint32_t record(const struct nvtx_call *call, struct note note)
{
    struct annotation annotation;

    if (!RANKWEAVE_PRIVATE_IS_ON)
        return 0;
    read_call(call, &annotation);
    if (!note.site)
        note.site = note_site(annotation.name, domain_of(call->domain)->category);
    if (note.type == NOTE_ASYNC_BEGIN)
        note.values[0] |= (uint64_t)note.site << SERIAL_BITS;
    note.args = annotation.args;
    note.arg_count = annotation.count;
    note_append(&note);
    return note.site;
}

void annotate_mark(const struct nvtx_call *call)
{
    record(call, (struct note){.type = NOTE_INSTANT});
}

int annotate_push(const struct nvtx_call *call)
{
    const struct domain *domain = domain_of(call->domain);
    struct range_stack *stack = thread_stack(domain);

    if (!stack) {
        note_losses(1);
        return NVTX_NO_PUSH_POP_TRACKING;
    }
    uint32_t depth = stack->depth, generation = session_started_generation();
    bool is_new_session = stack->generation != generation;
    if (is_new_session) {
        memset(stack->is_recorded, 0, sizeof stack->is_recorded);
        stack->generation = generation;
        stack->is_named = false;
    }
    if (generation && (!depth || is_new_session))
        thread_name_track(stack, domain);
    stack->depth++;
    if (depth >= RANGE_DEPTH_LIMIT)
        note_losses(1);
    else if (record(call, (struct note){NOTE_PUSH, .values = {domain->number}, stack->track}))
        stack->is_recorded[depth / 64] |= UINT64_C(1) << depth % 64;
    return (int)depth;
}

int annotate_pop(const struct nvtx_call *call)
{
    const struct domain *domain = domain_of(call->domain);
    struct range_stack *stack = thread_stack(domain);

    if (!stack || !stack->depth)
        return -1;
    uint32_t depth = --stack->depth;
    if (depth < RANGE_DEPTH_LIMIT && stack->is_recorded[depth / 64] >> depth % 64 & 1) {
        stack->is_recorded[depth / 64] &= ~(UINT64_C(1) << depth % 64);
        /* The reader takes the site from the push. */
        record(call, (struct note){NOTE_POP, .site = 1, .values = {domain->number}});
    }
    return (int)depth;
}

nvtxRangeId_t annotate_start(const struct nvtx_call *call)
{
    static uint32_t latest;
    uint32_t serial = __atomic_add_fetch(&latest, 1, __ATOMIC_RELAXED);

    return (uint64_t)record(call, (struct note){NOTE_ASYNC_BEGIN, .values = {serial}})
               << SERIAL_BITS |
           serial;
}

void annotate_end(const struct nvtx_call *call, nvtxRangeId_t id)
{
    uint64_t site = id >> SERIAL_BITS;

    if (site && site < SITE_LIMIT)
        record(call, (struct note){NOTE_ASYNC_END, (uint32_t)site, .values = {id}});
}
