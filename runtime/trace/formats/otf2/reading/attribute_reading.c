#include "trace/formats/otf2/reading/attribute_reading.h"

#include <jansson.h>
#include <string.h>

static bool is_line_of_json(const char *text)
{
    json_t *value =
        json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool is_valid = value && !strchr(text, '\n');

    json_decref(value);
    return is_valid;
}

static struct detail text_detail(const struct archive_definitions *definitions, const char *key,
                                 const char *text)
{
    bool is_json = definitions->is_ours && !strncmp(key, JSON_MARK, strlen(JSON_MARK)) &&
                   is_line_of_json(text);

    return (struct detail){is_json ? key + strlen(JSON_MARK) : key,
                           is_json ? DETAIL_JSON : DETAIL_STRING, .text = text,
                           .length = strlen(text)};
}

static struct detail integer_detail(const char *key, int64_t value)
{
    return (struct detail){key, DETAIL_INTEGER, .integer = value};
}

static struct detail real_detail(const char *key, double value)
{
    return (struct detail){key, DETAIL_REAL, .real = value};
}

/* It has no type if the value is of none that a detail can hold. */
static struct detail detail_of(const struct archive_definitions *definitions, const char *key,
                               OTF2_Type type, OTF2_AttributeValue value)
{
    switch (type) {
    case OTF2_TYPE_UINT8:
        return definitions->is_ours ? (struct detail){key, DETAIL_BOOL, .integer = value.uint8 != 0}
                                    : integer_detail(key, value.uint8);
    case OTF2_TYPE_UINT16:
        return integer_detail(key, value.uint16);
    case OTF2_TYPE_UINT32:
        return integer_detail(key, value.uint32);
    case OTF2_TYPE_UINT64:
        return value.uint64 > INT64_MAX ? real_detail(key, (double)value.uint64)
                                        : integer_detail(key, value.int64);
    case OTF2_TYPE_INT8:
        return integer_detail(key, value.int8);
    case OTF2_TYPE_INT16:
        return integer_detail(key, value.int16);
    case OTF2_TYPE_INT32:
        return integer_detail(key, value.int32);
    case OTF2_TYPE_INT64:
        return integer_detail(key, value.int64);
    case OTF2_TYPE_FLOAT:
        return real_detail(key, value.float32);
    case OTF2_TYPE_DOUBLE:
        return real_detail(key, value.float64);
    case OTF2_TYPE_STRING:
        return text_detail(definitions, key, string_of(definitions, value.stringRef));
    default:
        return (struct detail){0};
    }
}

void add_typed_detail(const struct archive_definitions *definitions, details_buffer *details,
                      const char *key, OTF2_Type type, OTF2_AttributeValue value)
{
    struct detail detail = detail_of(definitions, key, type, value);

    if (detail.type && details->count + detail_size(&detail) < DETAILS_SIZE_LIMIT / 2)
        need_memory(details_add(details, &detail));
}

void read_attributes(const struct archive_definitions *definitions, const OTF2_AttributeList *list,
                     struct record_extras *extras, details_buffer *details)
{
    uint32_t count = list ? OTF2_AttributeList_GetNumberOfElements(list) : 0;

    extras->present = 0;
    extras->place = OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
    for (uint32_t i = 0; i < count; i++) {
        OTF2_AttributeRef reference;
        OTF2_AttributeValue value;
        OTF2_Type type;

        need_success(OTF2_AttributeList_GetAttributeByIndex(list, i, &reference, &type, &value));
        const struct attribute_definition *attribute =
            definition_of(&definitions->attributes, reference);

        if (type == OTF2_TYPE_SOURCE_CODE_LOCATION) {
            extras->place = value.sourceCodeLocationRef;
        } else if (attribute && attribute->extra < EXTRA_COUNT) {
            extras->present |= 1U << attribute->extra;
            extras->values[attribute->extra] = value;
        } else if (attribute && details) {
            add_typed_detail(definitions, details, string_of(definitions, attribute->name), type,
                             value);
        }
    }
}
