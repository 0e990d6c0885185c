#include "trace/json_text/json_values.h"

#include "base/utf8.h"
#include "trace/json_text/json_details.h"
#include "trace/json_text/json_text.h"

#include <math.h>

#define REPLACEMENT_TEXT "\xef\xbf\xbd"

/* Nothing that runs inside a job may use jansson's parser, which overlooks a failed allocation. */
json_t *any_string(const char *text)
{
    char *valid = malloc(strlen(text) * strlen(REPLACEMENT_TEXT) + 1), *at = valid;

    if (!valid)
        return NULL;
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        size_t length = utf8_character_size((const char *)next);

        at = length ? mempcpy(at, next, length) : PUT_LITERAL(at, REPLACEMENT_TEXT);
        next += length ? length : 1;
    }
    json_t *string = json_stringn_nocheck(valid, (size_t)(at - valid));
    free(valid);
    return string;
}

static json_t *value_of(const struct detail *detail)
{
    switch (detail->type) {
    case DETAIL_INTEGER:
        return json_integer(detail->integer);
    case DETAIL_REAL:
        return isfinite(detail->real) ? json_real(detail->real)
                                      : json_string(name_of_non_finite(detail->real));
    case DETAIL_BOOL:
        return json_boolean(detail->integer);
    case DETAIL_JSON:
        return json_loadb(detail->text, detail->length, JSON_DECODE_ANY, NULL)
                   ?: any_string(detail->text);
    default:
        return any_string(detail->text);
    }
}

json_t *object_of(const struct details *details)
{
    json_t *object = json_object();
    struct detail detail;

    for (size_t offset = 0; object && details_next(details, &offset, &detail);) {
        if (detail.is_field)
            continue;
        json_t *key = any_string(detail.key);
        object = with_field(object, json_string_value(key), value_of(&detail));
        json_decref(key);
    }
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
