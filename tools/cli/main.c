#include "base/notice.h"
#include "cli/commands.h"
#include "trace/write/deflate.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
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
    {"merge", "make one trace of spools or traces, ours or other tools'; convert or cut one",
     command_merge},
    {"report", "say which rank holds the others up, and why", command_report},
    {"status", "say where each rank of a running or dead job is, and why it is stuck",
     command_status},
    {"info", "list a run's ranks, labels, counts, losses and clock error", command_info},
    {"query", "print tables of zones, frames, logs, messages, memory, locks and more",
     command_query},
    {"diff", "compare two runs or two ranks, zone by zone", command_diff},
    {"collect", "under mpirun, bring spools together from the hosts' local disks", command_collect},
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

int reject_value(const char *option, const char *value, const char *problem)
{
    notice("--%s '%.200s': %s", option, value, problem);
    return EXIT_MISUSE;
}

void print_line(const char *format, ...)
{
    char line[2 * ERROR_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    puts(line);
}

static int flushed(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    notice("cannot write to stdout: %s", strerror(errno));
    return EXIT_FAILURE;
}

static void print_usage(FILE *stream)
{
    fputs("Usage: rankweave COMMAND [ARGUMENTS]\n\n"
          "Turns an MPI job into one merged, labelled, clock-aligned trace.\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].purpose);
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
            return flushed(commands[i].run(argc - 1, argv + 1));
    notice("'%s' is not a command; see 'rankweave --help'", argv[1]);
    return EXIT_MISUSE;
}
