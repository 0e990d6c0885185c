/* The options that `query` and `diff` share. */
#ifndef RANKWEAVE_CLI_QUESTION_H
#define RANKWEAVE_CLI_QUESTION_H

#include "base/compiler.h"
#include "cli/options.h"
#include "input/inputs.h"
#include "query/groups.h"

struct question {
    struct inputs inputs; /* only its options are set */
    const char *layout;
    struct filter filter;
    unsigned grouping;
    bool ignores_shapes;
    struct table_options table;
};

extern const struct command_option question_options[];

enum {
    FIRST_OWN_OPTION = 512 /* a command's own options have codes from here on */
};

/* Takes those and the input options. `context` is the question. */
option_taker question_take_option;

/* After the last option. False, with a message, if they contradict each other. */
MUST_CHECK bool question_makes_sense(const struct question *question);

#endif
