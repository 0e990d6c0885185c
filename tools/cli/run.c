/* `rankweave run` turns its options into variables and becomes the program, so that signals and
 * the exit status are the program's own. */
#include "base/notice.h"
#include "cli/options.h"
#include "input/traces/trace_file.h"
#include "launch/environment.h"
#include "launch/preload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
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

/* Also looks at what follows '=', as in --config=FILE, and at the standard input. */
static bool spares_inputs_of_program(const char *output, const struct words *command)
{
    /* Every rank comes here, and each look at a shared folder is a request to its server. */
    if (access(output, F_OK) != 0)
        return true;
    const char *input = is_same_file(output, "/proc/self/fd/0") ? "the standard input" : NULL;

    for (int i = 0; !input && i < command->count; i++) {
        const char *word = command->items[i], *sign = strchr(word, '=');

        if (is_same_file(output, word) || (sign && is_same_file(output, sign + 1)))
            input = word;
    }
    if (input)
        notice("the trace would replace %s, which the program is given; name another with -o",
               input);
    return !input;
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
    if (!read_settings_strictly(&settings) || !spares_inputs_of_program(settings.output, &words))
        return EXIT_MISUSE;
    /* A job that a rank of another starts under a `run` of its own is no part of that one. */
    unsetenv(PARENT_RANK_VARIABLE);
    unsetenv(PARENT_FAMILY_VARIABLE);
    unsetenv("RANKWEAVE_PRIVATE_IN_WORLD");
    unsetenv(OVERSEER_VARIABLE);
    launcher_detect(&launcher);
    if (!prepare_environment(&launcher, &settings))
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
    .description = "Runs PROGRAM and writes one trace of all its ranks, at MPI_Finalize or when a "
                   "PyTorch job ends.\n"
                   "Each option is also a variable: --spool-limit is RANKWEAVE_SPOOL_LIMIT, and so "
                   "on. Defaults are in brackets.",
    .operands = OPERANDS_PROGRAM,
    .examples = {{"Trace a job, and label its ranks",
                  "mpirun -n 4 rankweave run --layout tp=2,dp=2 -- lmp -in in.melt"},
                 {"Under Slurm, keep the last events of a long job on local disks",
                  "srun rankweave run --keep-last 100M --spool /var/tmp/spool -- ./solver"},
                 {"Trace a PyTorch job", "rankweave run -- torchrun --nproc-per-node 4 train.py"},
                 {"Trace the spans of a program that has no MPI",
                  "rankweave run -o steps.pftrace -- python3 train.py"}},
    .run = run};
