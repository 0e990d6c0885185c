#include "base/notice.h"
#include "cli/commands.h"
#include "trace/write/deflate.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const char *purpose;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "trace a program: mpirun -n 4 rankweave run -- PROGRAM", command_run},
    {"merge", "write the trace from the spools that a job left", command_merge},
};

int reject_option(int result, char **argv)
{
    const char letter[] = {'-', (char)optopt, '\0'};
    bool is_letter = optopt > ' ' && optopt < 127 && strncmp(argv[optind - 1], "--", 2) != 0;
    const char *option = is_letter ? letter : argv[optind - 1];

    if (result == ':')
        notice("%s needs a value; see 'rankweave %s --help'", option, argv[0]);
    else
        notice("%s does not take %s; see 'rankweave %s --help'", argv[0], option, argv[0]);
    return EXIT_MISUSE;
}

static void print_usage(FILE *stream)
{
    fputs("Usage: rankweave COMMAND [ARGUMENTS]\n\n"
          "Turns an MPI job into one merged, labelled, clock-aligned trace.\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-7s %s\n", commands[i].name, commands[i].purpose);
    fputs("\n'rankweave COMMAND --help' says more.\n", stream);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_MISUSE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("rankweave %s (gzip by %s)\n", RANKWEAVE_VERSION, deflate_library);
        return EXIT_SUCCESS;
    }
    opterr = 0;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    notice("'%s' is not a command; see 'rankweave --help'", argv[1]);
    return EXIT_MISUSE;
}
