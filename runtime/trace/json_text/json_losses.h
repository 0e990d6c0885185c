/* A run's losses as the object `losses` that every command's JSON has. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_JSON_LOSSES_H
#define RANKWEAVE_TRACE_JSON_TEXT_JSON_LOSSES_H

#include "trace/json_text/json_values.h"
#include "trace/model/losses.h"

/* NULL when memory runs out. */
MUST_CHECK json_t *json_of_losses(const struct losses *losses);
struct losses losses_in_json(const json_t *object);

#endif
