#include "trace/json_text/json_details.h"

#include "trace/json_text/json_text.h"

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

char *put_details(char *at, const struct details *details, bool fields)
{
    struct detail detail;

    for (size_t offset = 0; details_next(details, &offset, &detail);) {
        if (detail.is_field != fields)
            continue;
        *at++ = ',';
        at = put_string(at, detail.key);
        *at++ = ':';
        switch (detail.type) {
        case DETAIL_INTEGER:
            at = put_integer(at, detail.integer);
            break;
        case DETAIL_REAL:
            at = put_real(at, detail.real);
            break;
        case DETAIL_BOOL:
            at = detail.integer ? PUT_LITERAL(at, "true") : PUT_LITERAL(at, "false");
            break;
        case DETAIL_STRING:
            at = put_string(at, detail.text);
            break;
        case DETAIL_JSON:
            at = mempcpy(at, detail.text, detail.length);
            break;
        }
    }
    return at;
}
