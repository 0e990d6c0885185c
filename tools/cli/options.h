/* Reads a command's options. Unlike getopt_long() it takes no abbreviation, which a later option
 * could make ambiguous in somebody's script. */
#ifndef RANKWEAVE_CLI_OPTIONS_H
#define RANKWEAVE_CLI_OPTIONS_H

#include "base/compiler.h"
#include "base/spelling.h"
#include "cli/commands.h"

enum {
    KEEP_GOING = -1
};

/* `value` is NULL for a switch. Returns NULL, or what is wrong with the value. */
typedef const char *option_taker(void *context, int code, const char *value);

/* Leaves only the operands in `words`, and NULL after them. Returns KEEP_GOING, or the exit status
 * once it has given help or named a mistake. */
MUST_CHECK int options_read(const struct command *command, struct words *words, option_taker *take,
                            void *context);

/* The option that a word such as --output, --output=FILE, -o or -oFILE names, or NULL. `value` is
 * set to the value within the word, or to NULL. */
const struct command_option *option_in_word(const struct command *command, const char *word,
                                            const char **value);

/* These name a mistake, and return EXIT_MISUSE. */

/* "NAME needs WHAT", and where to read more. */
int reject_lack(const struct command *command, const char *what);
/* `word` is not `kind`, such as "a topic". `dashes` go before the suggestion. */
int reject_unknown(const char *word, const char *kind, const char *dashes,
                   const struct suggestion *suggestion, const struct command *command);
int reject_command(const char *name);

#endif
