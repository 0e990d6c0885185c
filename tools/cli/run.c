/* `rankweave run` turns its options into variables and becomes the program, so that signals and
 * the exit status are the program's own. */
#include "base/call_filter.h"
#include "base/files.h"
#include "base/notice.h"
#include "base/settings.h"
#include "cli/commands.h"
#include "cli/preload.h"
#include "trace/layout.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_SETTING_OPTION = 256,
    OPTION_LIMIT = 64,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    KEEP_GOING = -1
};

static void print_help(void)
{
    puts("Usage: mpirun -n N rankweave run [OPTIONS] [--] PROGRAM [ARGUMENTS]\n\n"
         "Runs PROGRAM and, at MPI_Finalize, writes one trace of all its ranks.\n");
    for (size_t i = 0; i < setting_count; i++) {
        const struct setting *setting = &setting_table[i];
        char usage[64];
        snprintf(usage, sizeof usage, "%s--%s %s", strcmp(setting->option, "output") ? "" : "-o, ",
                 setting->option, setting->value_name ? setting->value_name : "");
        printf("  %-23s %s\n", usage, setting->help);
    }
    puts("\nEach option is also a variable: --spool-limit is RANKWEAVE_SPOOL_LIMIT, and so on.\n\n"
         "Example:\n"
         "  mpirun -n 4 rankweave run --layout tp=2,dp=2 -- lmp -in in.melt");
}

static const struct setting *setting_named(const char *option)
{
    const struct setting *setting = setting_table;

    while (strcmp(setting->option, option) != 0)
        setting++;
    return setting;
}

static bool take_option(const struct setting *setting, const char *value, struct settings *settings)
{
    const char *problem = setting_apply(setting, value, settings);

    if (problem)
        notice("--%s '%.200s': %s", setting->option, value, problem);
    return !problem && setenv(setting->variable, value, 1) == 0;
}

static int read_options(int argc, char **argv, struct settings *settings)
{
    struct option options[OPTION_LIMIT] = {{"help", no_argument, NULL, 'h'}};
    int option;

    for (size_t i = 0; i < setting_count && i + 2 < OPTION_LIMIT; i++)
        options[i + 1] = (struct option){
            setting_table[i].option, setting_table[i].value_name ? required_argument : no_argument,
            NULL, FIRST_SETTING_OPTION + (int)i};
    while ((option = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1) {
        if (option == 'h') {
            print_help();
            return EXIT_SUCCESS;
        }
        if (option != 'o' && option < FIRST_SETTING_OPTION)
            return reject_option(option, argv);
        if (!take_option(option == 'o' ? setting_named("output")
                                       : &setting_table[option - FIRST_SETTING_OPTION],
                         optarg ? optarg : "1", settings))
            return EXIT_MISUSE;
    }
    if (optind < argc)
        return KEEP_GOING;
    notice("run needs a program; see 'rankweave run --help'");
    return EXIT_MISUSE;
}

/* Variables are checked as strictly as options: a job is too costly to start with a typo. */
static bool settings_are_valid(struct settings *settings)
{
    struct layout layout;
    char error[256];

    for (size_t i = 0; i < setting_count; i++) {
        const char *value = getenv(setting_table[i].variable);
        const char *problem =
            value && *value ? setting_apply(&setting_table[i], value, settings) : NULL;
        if (problem) {
            notice("%s='%.200s': %s", setting_table[i].variable, value, problem);
            return false;
        }
    }
    if (*settings->layout && !layout_parse(settings->layout, &layout, error, sizeof error)) {
        notice("layout '%s': %s", settings->layout, error);
        return false;
    }
    if (!call_filter_is_valid(settings->include, error, sizeof error) ||
        !call_filter_is_valid(settings->exclude, error, sizeof error)) {
        notice("%s", error);
        return false;
    }
    return true;
}

static bool describe_run(const struct launcher *launcher)
{
    char folder[PATH_MAX], started[64];

    snprintf(started, sizeof started, "%d %lld", (int)getpid(), (long long)time(NULL));
    return setenv(RUN_NAME_VARIABLE, launcher->run, 1) == 0 &&
           setenv(RUN_STARTED_VARIABLE, started, 1) == 0 &&
           (!getcwd(folder, sizeof folder) || setenv(RUN_FOLDER_VARIABLE, folder, 1) == 0);
}

int command_run(int argc, char **argv)
{
    static struct settings settings;
    struct launcher launcher;

    settings_set_defaults(&settings);
    int status = read_options(argc, argv, &settings);
    if (status != KEEP_GOING)
        return status;
    if (!settings_are_valid(&settings))
        return EXIT_MISUSE;
    launcher_detect(&launcher);
    if (!preload_wrappers() || !describe_run(&launcher))
        return EXIT_FAILURE;

    const char *program = argv[optind];
    if (launcher.rank <= 0 && is_statically_linked(program))
        notice("%s is statically linked, so it runs untraced; link it dynamically to trace it",
               program);
    execvp(program, argv + optind);
    notice("cannot run %s: %s", program, strerror(errno));
    return errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}
