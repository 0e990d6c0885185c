/* The one description of each subcommand. Parsing, help, the manual page and completion all read
 * it. */
#ifndef RANKWEAVE_CLI_COMMANDS_H
#define RANKWEAVE_CLI_COMMANDS_H

#include "base/compiler.h"

#define PRODUCT_PURPOSE "turns an MPI job into one merged, labelled, clock-aligned trace"

enum {
    EXIT_MISUSE = 2,
    OPTION_LIST_LIMIT = 3,
    OPTION_LIMIT = 96,
    EXAMPLE_LIMIT = 5,
    OPTION_HELP = -1
};

struct command_option {
    const char *name;
    int code;
    /* NULL for a switch. Completion offers files for FILE, folders for DIR, a and b for "a|b". */
    const char *value_name;
    const char *help;
};

/* The words after a command's name. */
struct words {
    char **items;
    int count;
};

enum operands {
    OPERANDS_FILES,
    OPERANDS_TOPIC_AND_FILES,
    OPERANDS_COMMAND,
    OPERANDS_PROGRAM /* which ends the options; these are the settings, with their index as code */
};

struct command {
    const char *name, *purpose;
    const char *usage;       /* a line for each form */
    const char *description; /* a line for each paragraph, or for each item that starts with "- " */
    enum operands operands;
    const struct command_option *options[OPTION_LIST_LIMIT]; /* each ends with a zeroed entry */
    struct example {
        const char *purpose, *line;
    } examples[EXAMPLE_LIMIT];
    int (*run)(struct words words); /* returns the exit status */
};

extern const struct command run_command, merge_command, report_command, status_command,
    info_command, query_command, diff_command, scaling_command, collect_command, help_command;

/* Ends with NULL. */
extern const struct command *const commands[];

/* NULL if there is none. */
const struct command *command_named(const char *name);

/* All of its options, and then a zeroed entry. They last until the next call. */
const struct command_option *command_options(const struct command *command);

/* Its short form, or 0. */
char option_letter(const struct command_option *option);

/* Of a usage or a description. NULL after the last. */
const char *next_line(const char *line);

#endif
