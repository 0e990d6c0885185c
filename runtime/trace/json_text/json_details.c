#include "trace/json_text/json_details.h"

#include "trace/json_text/json_text.h"
#include "trace/json_text/plain_chunk.h"

#include <math.h>
#include <stdio.h>

/* Always with a point or an exponent, so that it reads back as a float. */
static char *put_finite(char *at, double number)
{
    char text[48];

    if (fabs(number) < 1e15 && number == (double)(int64_t)number)
        return PUT_LITERAL(put_integer(at, (int64_t)number), ".0");
    snprintf(text, sizeof text, "%.15g", number);
    if (strtod(text, NULL) != number)
        snprintf(text, sizeof text, "%.17g", number);
    /* The program's locale may have another decimal point, of any length. */
    size_t whole = strspn(text, "-0123456789"), point = strcspn(text + whole, "0123456789e");
    at = mempcpy(at, text, whole);
    if (point)
        *at++ = '.';
    return text[whole] ? stpcpy(at, text + whole + point) : PUT_LITERAL(at, ".0");
}

const char *name_of_non_finite(double number)
{
    return isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
}

/* Perfetto drops an event with a number that is too small for a normal double. */
static char *put_real(char *at, double number)
{
    if (!isfinite(number))
        return put_string(at, name_of_non_finite(number));
    if (number == 0 || fabs(number) >= 1e-307)
        return put_finite(at, number);
    return PUT_LITERAL(put_finite(PUT_LITERAL(at, "\""), number), "\"");
}

/* As put_string(), for a text that ends before `limit`. Moves past its NUL. */
ALWAYS_INLINE char *put_packed_text(char *at, const char **text, const char *limit)
{
    const char *next = *text;
    char *end = at + 1;

    for (unsigned count = CHUNK_SIZE; count == CHUNK_SIZE && limit - next >= CHUNK_SIZE;
         next += count, end += count)
        count = copy_plain_chunk(end, next);
    while (is_plain(*next))
        *end++ = *next++;
    if (UNLIKELY(*next)) {
        end = put_string(at, *text);
        *text = next + strlen(next) + 1;
        return end;
    }
    *text = next + 1;
    *at = *end = '"';
    return end + 1;
}

static const char *end_of_member(const struct details *details, const char *member)
{
    size_t offset = (size_t)(member - (const char *)details->bytes);
    struct detail passed;

    details_next(details, &offset, &passed);
    return (const char *)details->bytes + offset;
}

/* It unpacks them itself, since it can find the end of a text while it copies that. */
ALWAYS_INLINE char *put_members(char *at, const struct details *details, bool fields,
                                bool *has_others)
{
    const char *next = (const char *)details->bytes, *limit = next + details->size;

    while (next < limit) {
        unsigned type = (unsigned char)*next++;
        int64_t integer;
        double real;

        if (UNLIKELY((type >= DETAIL_FIELD_BIT) != fields)) {
            *has_others = true;
            next = end_of_member(details, next - 1);
            continue;
        }
        *at = ',';
        at = put_packed_text(at + 1, &next, limit);
        *at++ = ':';
        switch (type % DETAIL_FIELD_BIT) {
        case DETAIL_INTEGER:
            memcpy(&integer, next, sizeof integer);
            at = put_integer(at, integer);
            next += sizeof integer;
            break;
        case DETAIL_REAL:
            memcpy(&real, next, sizeof real);
            at = put_real(at, real);
            next += sizeof real;
            break;
        case DETAIL_BOOL:
            at = *next++ ? PUT_LITERAL(at, "true") : PUT_LITERAL(at, "false");
            break;
        case DETAIL_STRING:
            at = put_packed_text(at, &next, limit);
            break;
        default: {
            size_t length = strlen(next);

            at = mempcpy(at, next, length);
            next += length + 1;
        }
        }
    }
    return at;
}

char *put_arguments(char *at, const struct details *details, bool *has_fields)
{
    return details ? put_members(at, details, false, has_fields) : at;
}

char *put_details(char *at, const struct details *details, bool fields)
{
    return details ? put_members(at, details, fields, &(bool){false}) : at;
}
