#include "trace/write/json_values.h"

#include "base/spool_format.h"
#include "trace/write/json_text.h"

json_t *any_string(const char *text)
{
    char quoted[JSON_STRING_SIZE(SITE_TEXT_LIMIT)];

    return json_loadb(quoted, (size_t)(put_string(quoted, text) - quoted), JSON_DECODE_ANY, NULL);
}

json_t *known_or_null(int64_t number)
{
    return number < 0 ? json_null() : json_integer(number);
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
