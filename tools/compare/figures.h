/* Figures that may not have been measured: they are null in JSON, and a dash in text. */
#ifndef RANKWEAVE_COMPARE_FIGURES_H
#define RANKWEAVE_COMPARE_FIGURES_H

#include "base/wording.h"
#include "trace/json_text/json_values.h"

#include <stdbool.h>

/* The text leaves out details that are a smaller share of a run than this. */
#define NOTABLE_SHARE 0.001

static inline bool has_value(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return value && !json_is_null(value);
}

static inline bool is_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* A new reference to the field, or null if there is none. */
static inline json_t *value_at(const json_t *object, const char *key)
{
    return json_incref(json_object_get(object, key)) ?: json_null();
}

/* NAN for null, so that what is worked out from it is null too. */
double figure_at(const json_t *object, const char *key);
json_t *real_or_null(double figure);
json_t *time_or_null(double ns);

/* "1.20 s" */
struct text time_text(double ns);
/* "+1.20 s" */
struct text change_text(double ns);
/* "+12.5%" */
struct text percent_text(double percent);

#endif
