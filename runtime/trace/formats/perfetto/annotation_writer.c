#include "trace/formats/perfetto/annotation_writer.h"

#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

#include <math.h>

static char *put_value(char *at, const struct detail *detail)
{
    switch (detail->type) {
    case DETAIL_INTEGER:
        return put_number(at, ANNOTATION_INTEGER, (uint64_t)detail->integer);
    case DETAIL_BOOL:
        return put_number(at, ANNOTATION_BOOL, (uint64_t)detail->integer);
    case DETAIL_STRING:
        return put_text(at, ANNOTATION_STRING, detail->text);
    case DETAIL_JSON:
        /* Perfetto unfolds it into nested arguments, and a reader gets the very text back. */
        return put_bytes(at, ANNOTATION_JSON, detail->text, detail->length);
    case DETAIL_REAL:
        break;
    }
    /* Perfetto would show a NaN as null. The words are those of our JSON. */
    return isfinite(detail->real) ? put_double(at, ANNOTATION_REAL, detail->real)
                                  : put_text(at, ANNOTATION_STRING,
                                             isnan(detail->real) ? "NaN"
                                             : detail->real > 0  ? "Infinity"
                                                                 : "-Infinity");
}

static char *put_detail(char *at, struct stream *stream, const struct detail *detail)
{
    char *annotation =
        open_message(at, detail->is_field ? PACKET_OWN_FIELD : TRACK_EVENT_ANNOTATION);

    at = put_number(annotation, ANNOTATION_KEY_IID, intern(stream, INTERNED_KEY, detail->key));
    return close_message(annotation, put_value(at, detail));
}

struct drafted draft_details(struct stream *stream, const struct details *details)
{
    struct encoder *encoder = stream->encoder;
    struct detail detail;
    bool has_fields = false;

    /* The smallest detail has 3 bytes, and takes up to 10 here. */
    if (!ARRAY_RESERVE(encoder->draft, 4 * (size_t)details->size + 32)) {
        encoder->failed = true;
        return (struct drafted){0};
    }
    char *start = encoder->draft.items, *at = start;
    for (size_t offset = 0; details_next(details, &offset, &detail);) {
        has_fields |= detail.is_field;
        if (!detail.is_field)
            at = put_detail(at, stream, &detail);
    }
    size_t argument_size = (size_t)(at - start);
    for (size_t offset = 0; has_fields && details_next(details, &offset, &detail);)
        if (detail.is_field)
            at = put_detail(at, stream, &detail);
    return (struct drafted){argument_size, (size_t)(at - start)};
}

static char *open_field(char *at, enum known_iid key, char **annotation)
{
    *annotation = open_message(at, PACKET_OWN_FIELD);
    return put_number(*annotation, ANNOTATION_KEY_IID, key);
}

char *put_meaning_field(char *at, struct meaning meaning)
{
    char *annotation, text[MEANING_TEXT_SIZE];

    at = open_field(at, KEY_MEANING, &annotation);
    return close_message(annotation, put_text(at, ANNOTATION_STRING, meaning_text(meaning, text)));
}

char *put_request_field(char *at, uint32_t request)
{
    char *annotation;

    at = open_field(at, KEY_REQUEST, &annotation);
    return close_message(annotation, put_number(at, ANNOTATION_INTEGER, request));
}

char *put_list_fields(char *at, struct call_fields *call)
{
    for (unsigned i = 0; i < LIST_COUNT; i++) {
        char *annotation;

        if (!call->lists[i].count)
            continue;
        at = open_field(at, KEY_STARTS + i, &annotation);
        at = close_message(annotation, put_bytes(at, ANNOTATION_STRING, call->lists[i].items,
                                                 call->lists[i].count));
    }
    call_fields_clear_lists(call);
    return at;
}

static char *put_interned(char *at, struct stream *stream, enum known_iid key, const char *text)
{
    return put_argument(at, key, ANNOTATION_STRING_IID, intern(stream, INTERNED_STRING, text));
}

static void seal(struct fields *fields, const struct stream *stream, uint32_t index,
                 const char *end)
{
    fields->stretch = stream->encoder->stretch;
    fields->index = index;
    fields->size = (uint16_t)(end - fields->bytes);
}

/* A stretch has too few texts for an iid of more than 4 bytes, so this takes at most 40. */
void encode_site(struct stream *stream, struct fields *fields, uint32_t index)
{
    const struct site *site = site_at(stream, index);
    char *at = put_number(fields->bytes, TRACK_EVENT_NAME_IID,
                          intern(stream, INTERNED_NAME, site_name(site)));

    if (*site_category(site))
        at = put_number(at, TRACK_EVENT_CATEGORY_IID,
                        intern(stream, INTERNED_CATEGORY, site_category(site)));
    fields->label_size = (uint16_t)(at - fields->bytes);
    if (site && *site->function)
        at = put_interned(at, stream, KEY_FUNCTION, site->function);
    if (site && *site->file)
        at = put_argument(put_interned(at, stream, KEY_FILE, site->file), KEY_LINE,
                          ANNOTATION_INTEGER, site->line);
    if (site && !stream->is_plain_site[index])
        stream->is_plain_site[index] = names_give_meaning(site);
    fields->stated = !site || stream->is_plain_site[index] ? (struct meaning){.kind = KIND_UNSTATED}
                                                           : site->meaning;
    seal(fields, stream, index, at);
}

void encode_comm(struct stream *stream, struct fields *fields, uint32_t index)
{
    const struct comm *comm = process_comm(stream->setup.process, index);
    char *at = fields->bytes, id[COMM_ID_TEXT_SIZE];

    if (comm) {
        comm_id_text(comm->id, id);
        at = put_interned(at, stream, KEY_COMM, id);
    }
    if (comm && comm->name && *comm->name)
        at = put_interned(at, stream, KEY_COMM_NAME, comm->name);
    seal(fields, stream, index, at);
}
