/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef RANKWEAVE_CLI_COMMANDS_H
#define RANKWEAVE_CLI_COMMANDS_H

enum {
    EXIT_MISUSE = 2
};

int command_run(int argc, char **argv);
int command_merge(int argc, char **argv);

/* Explains what getopt_long() returned '?' or ':' for, and returns EXIT_MISUSE. */
int reject_option(int result, char **argv);

#endif
