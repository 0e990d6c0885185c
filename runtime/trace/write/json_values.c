#include "trace/write/json_values.h"

#include "trace/write/json_details.h"
#include "trace/write/json_text.h"

json_t *any_string(const char *text)
{
    char *quoted = malloc(JSON_STRING_SIZE(strlen(text)));
    json_t *string = quoted ? json_loadb(quoted, (size_t)(put_string(quoted, text) - quoted),
                                         JSON_DECODE_ANY, NULL)
                            : NULL;

    free(quoted);
    return string;
}

static json_t *parsed_object(const struct details *details)
{
    char *text = malloc(details_json_size(details) + 2);

    if (!text)
        return NULL;
    char *end = put_details(text, details, false);
    end += end == text;
    *text = '{';
    *end++ = '}';
    json_t *object = json_loadb(text, (size_t)(end - text), 0, NULL);
    free(text);
    return object;
}

static bool is_parsable(const struct detail *detail)
{
    json_t *value = json_loadb(detail->text, detail->length, JSON_DECODE_ANY, NULL);
    bool parsed = value;

    json_decref(value);
    return parsed;
}

json_t *object_of(const struct details *details)
{
    details_buffer checked = {0};
    struct detail detail;
    bool has_memory = true;

    for (size_t offset = 0; has_memory && details_next(details, &offset, &detail);) {
        if (detail.is_field)
            continue;
        if (detail.type == DETAIL_JSON && !is_parsable(&detail))
            detail.type = DETAIL_STRING;
        has_memory = details_add(&checked, &detail);
    }
    json_t *object = has_memory ? parsed_object(details_in(&checked)) : NULL;
    ARRAY_FREE(checked);
    return object;
}

json_t *known_or_null(int64_t number)
{
    return number < 0 ? json_null() : json_integer(number);
}

int64_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

json_t *with_item(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *with_field(json_t *object, const char *key, json_t *item)
{
    if (json_object_set_new(object, key, item) == 0)
        return object;
    json_decref(object);
    return NULL;
}
