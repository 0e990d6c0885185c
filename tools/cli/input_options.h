/* The options that say which traces are read, and how. */
#ifndef RANKWEAVE_CLI_INPUT_OPTIONS_H
#define RANKWEAVE_CLI_INPUT_OPTIONS_H

#include "cli/commands.h"
#include "input/inputs.h"

enum input_option {
    OPTION_PROFILE_ID = 256,
    OPTION_CAPTURE,
    OPTION_ALL_CAPTURES,
    OPTION_ALIGN
};

extern const struct command_option input_options[];

/* Returns NULL, or what is wrong with the value. */
const char *inputs_take_option(struct inputs *inputs, enum input_option option, const char *value);

#endif
