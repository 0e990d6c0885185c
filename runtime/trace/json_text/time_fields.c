#include "trace/json_text/time_fields.h"

#include "trace/json_text/json_numbers.h"
#include "trace/json_text/json_text.h"

#include <math.h>
#include <string.h>

bool detail_read_microseconds(const struct detail *detail, int64_t *time_ns)
{
    if (detail->type == DETAIL_JSON || detail->type == DETAIL_STRING) {
        struct exact_time time = {0};
        bool is_time = read_microseconds(detail->text, &time);

        *time_ns = time.ns;
        return is_time;
    }
    long double ns =
        1000 * (detail->type == DETAIL_REAL ? (long double)detail->real : detail->integer);
    if (!(fabsl(ns) < JSON_TIME_LIMIT_NS))
        return false;
    *time_ns = llroundl(ns);
    return true;
}

int64_t time_field_ns(const struct details *details, const char *key)
{
    struct detail detail;
    int64_t time_ns = -1;

    for (size_t offset = 0; details_next(details, &offset, &detail);)
        if (detail.is_field && strcmp(detail.key, key) == 0 &&
            !detail_read_microseconds(&detail, &time_ns))
            time_ns = -1;
    return time_ns;
}

bool time_field_add(details_buffer *buffer, const char *key, int64_t time_ns)
{
    struct detail field = {key, DETAIL_INTEGER, true, .integer = time_ns / 1000};
    char digits[48];

    if (time_ns < 0)
        return true;
    if (time_ns % 1000) {
        field.type = DETAIL_JSON;
        field.text = digits;
        field.length = (size_t)(put_microseconds(digits, (uint64_t)time_ns) - digits);
    }
    return details_add(buffer, &field);
}
