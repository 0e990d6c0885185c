/* Building and reading small JSON with jansson. NULL stands for a lack of memory, and spreads
 * outwards. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_JSON_VALUES_H
#define RANKWEAVE_TRACE_JSON_TEXT_JSON_VALUES_H

#include "base/compiler.h"
#include "base/details.h"

#include <jansson.h>
#include <stdint.h>

/* jansson refuses text that is not UTF-8, and names may be any bytes. */
MUST_CHECK json_t *any_string(const char *text);

/* A damaged file may call anything JSON; what does not parse is kept as a string. */
MUST_CHECK json_t *object_of(const struct details *details);
/* null for a negative number. */
json_t *known_or_null(int64_t number);

/* A field of an object, which may be NULL: 0, or "", if it has none of that type. */
int64_t integer_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key);

/* Both take over `item`, and return their first argument. */
MUST_CHECK json_t *with_item(json_t *list, json_t *item);
MUST_CHECK json_t *with_field(json_t *object, const char *key, json_t *item);

#endif
