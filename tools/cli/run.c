/* `rankweave run` turns its options into variables and becomes the program, so that signals and
 * the exit status are the program's own. */
#include "base/call_filter.h"
#include "base/files.h"
#include "base/notice.h"
#include "base/settings.h"
#include "cli/nccl_plugin.h"
#include "cli/nvtx_injection.h"
#include "cli/options.h"
#include "cli/preload.h"
#include "trace/labels/layout.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127
};

static const char *take_option(void *settings, int index, const char *given)
{
    const struct setting *setting = &setting_table[index];
    const char *value = given ? given : "1", *problem = setting_apply(setting, value, settings);

    return problem || setenv(setting->variable, value, 1) == 0 ? problem : OUT_OF_MEMORY;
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
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(started, sizeof started, "%d %lld", (int)getpid(),
             now.tv_sec * 1000000000LL + now.tv_nsec);
    return setenv(RUN_NAME_VARIABLE, launcher->run, 1) == 0 &&
           setenv(RUN_STARTED_VARIABLE, started, 1) == 0 &&
           (!getcwd(folder, sizeof folder) || setenv(RUN_FOLDER_VARIABLE, folder, 1) == 0);
}

static int run(struct words words)
{
    static struct settings settings;
    struct launcher launcher;

    settings_set_defaults(&settings);
    int status = options_read(&run_command, &words, take_option, &settings);
    if (status != KEEP_GOING)
        return status;
    if (!words.count)
        return reject_lack(&run_command, "a program");
    if (!settings_are_valid(&settings))
        return EXIT_MISUSE;
    launcher_detect(&launcher);
    if (launcher.rank <= 0)
        settings_name_misspelt_variables();
    if (!preload_wrappers() || !describe_run(&launcher) ||
        !arrange_nvtx_injection(!settings.no_nvtx))
        return EXIT_FAILURE;
    if (settings.traces_nccl && !offer_nccl_plugin(&launcher, &settings))
        return EXIT_FAILURE;

    const char *program = words.items[0];
    if (launcher.rank <= 0 && is_statically_linked(program))
        notice("%s is statically linked, so it runs untraced; link it dynamically to trace it",
               program);
    execvp(program, words.items);
    notice("cannot run %s: %s", program, strerror(errno));
    return errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

const struct command run_command = {
    .name = "run",
    .purpose = "trace a program, under mpirun, srun or torchrun, or alone",
    .usage = "mpirun -n N rankweave run [OPTIONS] [--] PROGRAM [ARGUMENTS]",
    .description = "Runs PROGRAM and, at MPI_Finalize, writes one trace of all its ranks.\n"
                   "Each option is also a variable: --spool-limit is RANKWEAVE_SPOOL_LIMIT, and so "
                   "on. Defaults are in brackets.",
    .operands = OPERANDS_PROGRAM,
    .examples = {{"Trace a job, and label its ranks",
                  "mpirun -n 4 rankweave run --layout tp=2,dp=2 -- lmp -in in.melt"},
                 {"Under Slurm, keep the last events of a long job on local disks",
                  "srun rankweave run --keep-last 100M --spool /var/tmp/spool -- ./solver"},
                 {"Trace the spans of a program that has no MPI",
                  "rankweave run -o steps.pftrace -- python3 train.py"}},
    .run = run};
