/* Works out for the shells' completion scripts, in completions/, what may be typed next. */
#ifndef RANKWEAVE_CLI_COMPLETION_H
#define RANKWEAVE_CLI_COMPLETION_H

#include "cli/commands.h"

/* `words` are those between "rankweave" and the one at the cursor, and then that one. The first
 * line on stdout is one of:
 *   words      each further line is a candidate, a tab and its meaning
 *   files
 *   folders
 *   program N  another command line starts at the Nth of the words, counted from 1
 * After "--name=", these apply to the value. The shell picks the candidates that match. */
void completion_print(struct words words);

#endif
