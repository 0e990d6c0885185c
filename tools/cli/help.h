/* The commands' descriptions, as text for a terminal. */
#ifndef RANKWEAVE_CLI_HELP_H
#define RANKWEAVE_CLI_HELP_H

#include "cli/commands.h"

#include <stdio.h>

void help_print_overview(FILE *stream);
void help_print_command(const struct command *command);
void help_print_topics(FILE *stream);

#endif
