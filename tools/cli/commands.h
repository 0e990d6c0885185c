/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef RANKWEAVE_CLI_COMMANDS_H
#define RANKWEAVE_CLI_COMMANDS_H

#include "base/compiler.h"

enum {
    EXIT_MISUSE = 2
};

int command_run(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_report(int argc, char **argv);
int command_info(int argc, char **argv);
int command_query(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_status(int argc, char **argv);
int command_collect(int argc, char **argv);

/* Explains what getopt_long() returned '?' or ':' for, and returns EXIT_MISUSE. */
int reject_option(int result, char **argv);
/* The same for a value that an option cannot take. */
int reject_value(const char *option, const char *value, const char *problem);

/* Prints a line on stdout, with control characters shown as '?'. */
void print_line(const char *format, ...) PRINTF_LIKE(1);

#endif
