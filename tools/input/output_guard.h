/* Keeps a command's output from replacing its input. That includes what was meant as one: in
 * `-o rank*.json`, the shell makes the first trace the output. */
#ifndef RANKWEAVE_INPUT_OUTPUT_GUARD_H
#define RANKWEAVE_INPUT_OUTPUT_GUARD_H

#include "base/compiler.h"
#include "input/inputs.h"

struct named_output {
    const char *option; /* such as "-o" */
    bool is_trace;
    const char *path; /* NULL if none was named */
    const char *next; /* the word after it, or NULL */
};

/* `path` is the option's value, and `words` the command line, which ends with NULL. */
void name_output(struct named_output *output, const char *path, char *const *words);

/* These are false after a message. */

/* Before the inputs are opened. */
MUST_CHECK bool may_write(const struct named_output *output, char *const *operands, int count);
/* After they are opened with the output among their options. */
MUST_CHECK bool spares_inputs(const struct named_output *output, const struct inputs *inputs);

#endif
