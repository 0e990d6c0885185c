/* A run's description: the one in a JSON trace of ours, or the one that the pipeline makes of any
 * other input. */
#ifndef RANKWEAVE_INPUT_DESCRIPTION_H
#define RANKWEAVE_INPUT_DESCRIPTION_H

#include "input/inputs.h"

#include <jansson.h>

/* Opens and closes `inputs`, of which only the options are set. NULL, with a message, on failure.
 */
MUST_CHECK json_t *description_of(struct inputs *inputs, char *const *names, int count,
                                  bool *is_intact);

#endif
