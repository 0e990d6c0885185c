/* Turns debug annotations into details. */
#include "trace/formats/json/scanner.h"
#include "trace/formats/json/window.h"
#include "trace/formats/perfetto/decoder.h"
#include "trace/json_text/json_details.h"

#include <inttypes.h>
#include <stdio.h>

bool check_json(struct decoder *decoder, struct bytes text)
{
    text_buffer *padded = &decoder->value, *json = &decoder->json;

    if (!decoder_check(decoder, ARRAY_RESERVE(*padded, text.size + WINDOW_PADDING)))
        return false;
    const char *start = set_text(decoder, padded, text);
    memset(padded->items + text.size, 0, WINDOW_PADDING);
    /* A repair may lengthen it. */
    for (size_t room = text.size + SINK_SLACK;
         decoder_check(decoder, ARRAY_RESERVE(*json, room + SINK_SLACK)); room *= 2) {
        struct scanner scanner = {.end = start + text.size};
        struct sink sink = {json->items, json->items + room};
        const char *end = scan_value(&scanner, skip_space(start), &sink);

        if (scanner.needs_room)
            continue;
        *sink.at = '\0';
        json->count = (size_t)(sink.at - json->items);
        return end && skip_space(end) == scanner.end;
    }
    return false;
}

/* The older NestedValue has its own fields for what an annotation holds. An object or an array
 * stays an ANNOTATION_NESTED. */
static struct field unwrapped(struct bytes nested)
{
    static const uint32_t numbers[] = {[NESTED_INTEGER] = ANNOTATION_INTEGER,
                                       [NESTED_REAL] = ANNOTATION_REAL,
                                       [NESTED_BOOL] = ANNOTATION_BOOL,
                                       [NESTED_STRING] = ANNOTATION_STRING};
    struct field value = {0};

    if (find_field(nested, NESTED_TYPE).value)
        return (struct field){ANNOTATION_NESTED, .content = nested};
    for (struct field field; take_field(&nested, &field);) {
        if (field.number < COUNT_OF(numbers) && numbers[field.number]) {
            value = field;
            value.number = numbers[field.number];
        }
    }
    return value;
}

/* Finds the key, which may be NULL, and the field with the value. False if it is damaged. */
static bool split(struct decoder *decoder, struct bytes annotation, const char **key,
                  struct field *value)
{
    *key = NULL;
    *value = (struct field){0};
    for (struct field field; take_field(&annotation, &field);) {
        if (field.number == ANNOTATION_KEY_IID)
            *key = interned_text(decoder, INTERNED_KEY, field.value);
        else if (field.number == ANNOTATION_KEY)
            *key = set_text(decoder, &decoder->key, field.content);
        else
            *value = field.number == ANNOTATION_NESTED ? unwrapped(field.content) : field;
    }
    return !annotation.size;
}

static void set_string(struct detail *detail, enum detail_type type, const char *text)
{
    detail->type = type;
    detail->text = text;
    detail->length = strlen(text);
}

/* What we have no type for becomes null. False if an interned text is missing. */
static bool read_scalar(struct decoder *decoder, const struct field *value, struct detail *detail,
                        char digits[24])
{
    const char *text;

    detail->integer = (int64_t)value->value;
    switch (value->number) {
    case ANNOTATION_BOOL:
        detail->type = DETAIL_BOOL;
        return true;
    case ANNOTATION_REAL:
        detail->type = DETAIL_REAL;
        return true;
    case ANNOTATION_INTEGER:
    case ANNOTATION_UNSIGNED:
        detail->type = DETAIL_INTEGER;
        if (value->number == ANNOTATION_UNSIGNED && detail->integer < 0) {
            snprintf(digits, 24, "%" PRIu64, value->value);
            set_string(detail, DETAIL_JSON, digits);
        }
        return true;
    case ANNOTATION_POINTER:
        snprintf(digits, 24, "0x%" PRIx64, value->value);
        set_string(detail, DETAIL_STRING, digits);
        return true;
    case ANNOTATION_STRING_IID:
        if ((text = interned_text(decoder, INTERNED_STRING, value->value)))
            set_string(detail, DETAIL_STRING, text);
        return text;
    case ANNOTATION_JSON:
    case ANNOTATION_STRING:
        if (value->number == ANNOTATION_JSON && check_json(decoder, value->content))
            set_string(detail, DETAIL_JSON, decoder->json.items);
        else
            set_string(detail, DETAIL_STRING, set_text(decoder, &decoder->value, value->content));
        return true;
    default:
        decoder->omissions |= value->number ? 1U << OMITS_TYPED_ARGUMENTS : 0;
        set_string(detail, DETAIL_JSON, "null");
        return true;
    }
}

static bool is_nested(const struct field *value)
{
    return value->number == ANNOTATION_MEMBER || value->number == ANNOTATION_ITEM ||
           value->number == ANNOTATION_NESTED;
}

static bool append(struct decoder *decoder, text_buffer *json, const char *text)
{
    append_text(decoder, json, bytes_of(text));
    return !decoder->out_of_memory && json->count <= DETAILS_SIZE_LIMIT;
}

bool append_member(struct decoder *decoder, text_buffer *json, struct detail member)
{
    static const char no_key[] = "\"\":";
    details_buffer packed = {0};
    bool has_key = member.key;

    member.key = has_key ? member.key : "";
    bool fits =
        details_add(&packed, &member) &&
        decoder_check(decoder,
                      ARRAY_RESERVE(*json, json->count + details_json_size(details_in(&packed))));
    if (fits && json->items) {
        char *start = json->items + json->count,
             *end = put_details(start, details_in(&packed), false);

        if (!has_key) {
            end -= strlen(no_key);
            memmove(start + 1, start + 1 + strlen(no_key), (size_t)(end - start - 1));
        }
        json->count = (size_t)(end - json->items);
    }
    ARRAY_FREE(packed);
    return fits && json->count <= DETAILS_SIZE_LIMIT;
}

/* The first member's comma becomes the bracket. */
bool enclose_members(struct decoder *decoder, text_buffer *json, size_t first, bool is_object)
{
    if ((json->count == first && !append(decoder, json, ",")) ||
        !append(decoder, json, is_object ? "}" : "]"))
        return false;
    json->items[first] = is_object ? '{' : '[';
    return true;
}

/* What is left to read of an object or an array. */
struct children {
    struct bytes rest, keys; /* a NestedValue has its keys in a list of their own */
    uint32_t number;         /* of their fields */
    bool is_object, is_old;
};

static struct children children_of(struct bytes annotation, const struct field *value)
{
    if (value->number != ANNOTATION_NESTED)
        return (struct children){annotation, .number = value->number,
                                 .is_object = value->number == ANNOTATION_MEMBER};
    bool is_object = find_field(value->content, NESTED_TYPE).value == NESTED_IS_OBJECT;

    return (struct children){value->content, value->content,
                             is_object ? NESTED_MEMBER : NESTED_ITEM, is_object, true};
}

/* As split(), for the next child. */
static bool split_child(struct decoder *decoder, struct children *children, struct bytes child,
                        const char **key, struct field *value)
{
    if (!children->is_old)
        return split(decoder, child, key, value);
    *value = unwrapped(child);
    for (struct field field; children->is_object && !*key && take_field(&children->keys, &field);)
        if (field.number == NESTED_KEY)
            *key = set_text(decoder, &decoder->key, field.content);
    return true;
}

/* Appends an object or an array. Only other producers write these. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited. */
static bool append_nested(struct decoder *decoder, text_buffer *json, struct children children,
                          int depth)
{
    size_t first = json->count;
    char digits[24];

    for (struct field child, value; take_field(&children.rest, &child);) {
        struct detail member = {.type = DETAIL_JSON, .text = ""};

        if (child.number != children.number)
            continue;
        if (!split_child(decoder, &children, child.content, &member.key, &value) ||
            (children.is_object && !member.key))
            return false;
        member.key = children.is_object ? member.key : NULL;
        if (!(is_nested(&value) ? depth < JSON_DEPTH_LIMIT
                                : read_scalar(decoder, &value, &member, digits)) ||
            !append_member(decoder, json, member) ||
            (is_nested(&value) &&
             !append_nested(decoder, json, children_of(child.content, &value), depth + 1)))
            return false;
    }
    return enclose_members(decoder, json, first, children.is_object);
}

bool read_annotation(struct decoder *decoder, struct bytes annotation, bool is_field)
{
    struct detail detail = {.is_field = is_field};
    struct field value;
    char digits[24];

    if (!split(decoder, annotation, &detail.key, &value) || !detail.key)
        return false;
    if (!is_nested(&value))
        return read_scalar(decoder, &value, &detail, digits) &&
               details_add(&decoder->details, &detail);

    text_buffer json = {0};
    /* Its members have used the key's buffer. */
    bool added = append_nested(decoder, &json, children_of(annotation, &value), 1) &&
                 split(decoder, annotation, &detail.key, &value);
    if (added) {
        set_string(&detail, DETAIL_JSON, json.items);
        added = details_add(&decoder->details, &detail);
    }
    ARRAY_FREE(json);
    return added;
}
