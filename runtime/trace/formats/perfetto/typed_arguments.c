/* The fields of a TrackEvent that Perfetto shows as arguments, and whose types any producer may
 * use.
 */
#include "trace/formats/perfetto/decoder.h"

static bool append_text_member(struct decoder *decoder, const char *key, struct bytes text)
{
    const char *copy = set_text(decoder, &decoder->value, text);

    return !text.at ||
           append_member(decoder, &decoder->json,
                         (struct detail){key, DETAIL_STRING, .text = copy, .length = text.size});
}

struct bytes location_as_json(struct decoder *decoder, struct bytes location)
{
    struct field line = find_field(location, LOCATION_LINE);

    decoder->json.count = 0;
    bool fits =
        append_text_member(decoder, "file_name", find_field(location, LOCATION_FILE).content) &&
        append_text_member(decoder, "function_name",
                           find_field(location, LOCATION_FUNCTION).content) &&
        (!line.number || append_member(decoder, &decoder->json,
                                       (struct detail){"line_number", DETAIL_INTEGER,
                                                       .integer = (int64_t)line.value})) &&
        enclose_members(decoder, &decoder->json, 0, true);

    return bytes_of(fits ? decoder->json.items : "null");
}

static bool add_text(struct decoder *decoder, const char *key, enum detail_type type,
                     const char *text)
{
    return text && details_add(&decoder->details,
                               &(struct detail){key, type, .text = text, .length = strlen(text)});
}

static bool add_interned(struct decoder *decoder, const char *key, unsigned table, struct field iid)
{
    return !iid.value ||
           add_text(decoder, key, table == INTERNED_LOCATION ? DETAIL_JSON : DETAIL_STRING,
                    interned_text(decoder, table, iid.value));
}

static bool read_typed_argument(struct decoder *decoder, const struct field *field)
{
    switch (field->number) {
    case TRACK_EVENT_LOCATION:
        return add_text(decoder, "source_location", DETAIL_JSON,
                        (const char *)location_as_json(decoder, field->content).at);
    case TRACK_EVENT_LOCATION_IID:
        return add_interned(decoder, "source", INTERNED_LOCATION, *field);
    case TRACK_EVENT_TASK:
        return add_interned(decoder, "posted_from", INTERNED_LOCATION,
                            find_field(field->content, TASK_LOCATION_IID));
    case TRACK_EVENT_LOG:
        return add_interned(decoder, "log_message", INTERNED_LOG_TEXT,
                            find_field(field->content, LOG_TEXT_IID)) &&
               add_interned(decoder, "log_source", INTERNED_LOCATION,
                            find_field(field->content, LOG_LOCATION_IID));
    default:
        return true;
    }
}

bool read_typed_arguments(struct decoder *decoder, struct bytes event)
{
    bool has_all = true;

    for (struct field field; take_field(&event, &field);)
        has_all &= read_typed_argument(decoder, &field);
    return has_all;
}
