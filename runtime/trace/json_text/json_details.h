/* Typed arguments as JSON text. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_JSON_DETAILS_H
#define RANKWEAVE_TRACE_JSON_TEXT_JSON_DETAILS_H

#include "base/details.h"

/* The room that put_details() needs for both arguments and fields. */
static inline size_t details_json_size(const struct details *details)
{
    return details ? 6 * (size_t)details->size + 64 : 0;
}

/* Writes either the arguments or the fields as members, each with a comma before it. JSON has no
 * NaN or infinity, so those become strings, as do numbers below 1e-307. */
char *put_details(char *at, const struct details *details, bool fields);
/* The same for the arguments. Sets `has_fields` if there are any of those too. */
char *put_arguments(char *at, const struct details *details, bool *has_fields);

/* JSON has no such numbers, so they are written as strings. */
const char *name_of_non_finite(double number);

#endif
