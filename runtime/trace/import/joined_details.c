#include "trace/import/joined_details.h"

#include "trace/json_text/time_fields.h"

#include <jansson.h>
#include <string.h>

struct keyed_detail {
    struct detail detail;
    bool is_joined;
};

static int compare_keys(const void *left, const void *right)
{
    const struct detail *a = left, *b = right;

    return COMPARE(a->is_field, b->is_field) ?: strcmp(a->key, b->key);
}

/* NULL if the end has no such key. */
static struct keyed_detail *namesake_of(const struct joined_details *joined,
                                        const struct detail *detail)
{
    return bsearch(detail, joined->of_end.items, joined->of_end.count, sizeof(struct keyed_detail),
                   compare_keys);
}

static bool index_end(struct joined_details *joined, const struct details *end)
{
    struct detail detail;

    joined->of_end.count = 0;
    if (!ARRAY_RESERVE(joined->of_end, 1))
        return false;
    for (size_t offset = 0; details_next(end, &offset, &detail);)
        if (!ARRAY_PUSH(joined->of_end, (struct keyed_detail){detail, false}))
            return false;
    qsort(joined->of_end.items, joined->of_end.count, sizeof(struct keyed_detail), compare_keys);
    return true;
}

static bool is_object(const struct detail *detail)
{
    return detail->type == DETAIL_JSON && *detail->text == '{';
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth. */
static bool update_object(json_t *object, json_t *later)
{
    const char *key;
    json_t *value;

    json_object_foreach(later, key, value)
    {
        json_t *earlier = json_object_get(object, key);

        if (json_is_object(earlier) && json_is_object(value)
                ? !update_object(earlier, value)
                : json_object_set(object, key, value) != 0)
            return false;
    }
    return true;
}

/* NULL if jansson cannot hold them, as with a number of more than 64 bits. */
static char *joined_objects(const char *earlier_text, const char *later_text)
{
    json_t *object = json_loads(earlier_text, 0, NULL), *later = json_loads(later_text, 0, NULL);
    char *text =
        object && later && update_object(object, later) ? json_dumps(object, JSON_COMPACT) : NULL;

    json_decref(object);
    json_decref(later);
    return text;
}

static bool add_of_begin(struct joined_details *joined, struct detail detail)
{
    struct keyed_detail *later = namesake_of(joined, &detail);

    if (!later)
        return details_add(&joined->result, &detail);
    if (later->is_joined || !is_object(&detail) || !is_object(&later->detail))
        return true;
    char *text = joined_objects(detail.text, later->detail.text);

    if (!text)
        return true;
    later->is_joined = true;
    detail.text = text;
    detail.length = strlen(text);
    bool added = details_add(&joined->result, &detail);
    free(text);
    return added;
}

static bool is_thread_time(const struct detail *detail)
{
    return detail->is_field &&
           (!strcmp(detail->key, THREAD_TIME_KEY) || !strcmp(detail->key, THREAD_DURATION_KEY));
}

static bool add_thread_times(details_buffer *result, const struct details *begin,
                             const struct details *end)
{
    int64_t start_ns = time_field_ns(begin, THREAD_TIME_KEY);
    int64_t end_ns = time_field_ns(end, THREAD_TIME_KEY);

    return time_field_add(result, THREAD_TIME_KEY, start_ns) &&
           time_field_add(result, THREAD_DURATION_KEY,
                          start_ns >= 0 && end_ns >= 0 ? end_ns - start_ns
                                                       : time_field_ns(begin, THREAD_DURATION_KEY));
}

bool details_join(struct joined_details *joined, const struct details *begin,
                  const struct details *end, bool is_timed)
{
    struct detail detail;
    bool added = index_end(joined, end);

    joined->result.count = 0;
    for (size_t offset = 0; added && details_next(begin, &offset, &detail);)
        added = (is_timed && is_thread_time(&detail)) || add_of_begin(joined, detail);
    for (size_t offset = 0; added && details_next(end, &offset, &detail);)
        added = (is_timed && is_thread_time(&detail)) ||
                (is_object(&detail) && namesake_of(joined, &detail)->is_joined) ||
                details_add(&joined->result, &detail);
    return added && (!is_timed || add_thread_times(&joined->result, begin, end));
}

void joined_details_free(struct joined_details *joined)
{
    ARRAY_FREE(joined->result);
    ARRAY_FREE(joined->of_end);
}
