#include "base/launcher.h"

#include "base/compiler.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/proc_status.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Innermost launcher first: under "srun torchrun" all workers of a host share one Slurm rank. */
static const struct {
    const char *rank, *size;
} rank_variables[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMI_ID", NULL},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMIX_RANK", NULL},
    {"PALS_RANKID", NULL},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

static const char *text_of(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;

    return text ? text : "";
}

static int32_t number_of(const char *variable)
{
    const char *text = text_of(variable);
    char *end;
    long number = strtol(text, &end, 10);

    return end == text || *end || number < 0 || number >= INT32_MAX ? -1 : (int32_t)number;
}

static void name_by_hash(char *run, uint64_t hash)
{
    snprintf(run, RUN_NAME_SIZE, "%012" PRIx64, hash >> 16);
}

/* Hydra, MPICH's launcher, exports no job id. Its proxy, which may have started us through scripts,
 * is told where the launcher listens, and that is the same on every host. */
static bool name_by_hydra(char *run)
{
    long pid = getppid();

    for (int i = 0; i < ANCESTOR_LIMIT && pid > 0; i++, pid = proc_status_of(pid).parent) {
        char path[64], arguments[1024] = "";

        snprintf(path, sizeof path, "/proc/%ld/cmdline", pid);
        file_read_text(path, arguments, sizeof arguments - 1);
        for (const char *word = arguments; *word; word += strlen(word) + 1) {
            if (strcmp(word, "--control-port") == 0) {
                name_by_hash(run, hash_add_text(0, word + strlen(word) + 1));
                return true;
            }
        }
    }
    return false;
}

/* torchrun's id is "none" unless the user gives one, and then it may well be the same in each job.
 */
static bool name_by_torchrun(char *run)
{
    const char *id = text_of("TORCHELASTIC_RUN_ID");
    char job[16] = "";

    if (!*id || strcmp(id, "none") == 0)
        return false;
    if (number_of("SLURM_JOB_ID") >= 0)
        snprintf(job, sizeof job, "-%d", number_of("SLURM_JOB_ID"));
    snprintf(run, RUN_NAME_SIZE, "%.64s%s-%d", id, job,
             MAX(number_of("TORCHELASTIC_RESTART_COUNT"), 0));
    return true;
}

static bool name_by_launcher(char *run)
{
    const char *namespace = text_of("PMIX_NAMESPACE");

    if (*text_of("OMPI_COMM_WORLD_RANK") && *namespace) {
        /* Open MPI 4 has only 65,536 namespaces, but it also draws a random key per job. */
        name_by_hash(run, hash_add_text(hash_add_text(0, namespace),
                                        text_of("OMPI_MCA_orte_precondition_transports")));
    } else if ((*text_of("PMI_RANK") || *text_of("PMI_ID")) && name_by_hydra(run)) {
        return true;
    } else if (*text_of("FLUX_JOB_ID")) {
        /* The ids of each Flux instance start anew. */
        name_by_hash(
            run, hash_add_text(hash_add_text(0, text_of("FLUX_JOB_ID")), text_of("SLURM_JOB_ID")));
    } else if (number_of("SLURM_JOB_ID") >= 0 && number_of("SLURM_STEP_ID") >= 0) {
        snprintf(run, RUN_NAME_SIZE, "%d.%d.%d", number_of("SLURM_JOB_ID"),
                 number_of("SLURM_STEP_ID"), MAX(number_of("SLURM_RESTART_COUNT"), 0));
    } else if (*namespace || *text_of("PALS_APID")) {
        name_by_hash(run, hash_add_text(hash_add_text(0, namespace), text_of("PALS_APID")));
    } else {
        return false;
    }
    return true;
}

/* Workers that have ranks but no job id do have one parent, at least on each host. */
static void name_by_parent(char *run)
{
    pid_t parent = getppid();

    /* Pids are reused, so its start time goes in too. */
    name_by_hash(run, hash_add((uint64_t)parent, proc_status_of(parent).start_ticks));
}

static void name_by_time(char *run)
{
    time_t now = time(NULL);
    struct tm utc;
    size_t length = strftime(run, RUN_NAME_SIZE, "%Y%m%d-%H%M%S", gmtime_r(&now, &utc));

    snprintf(run + length, RUN_NAME_SIZE - length, "-%d", (int)getpid());
}

/* Slurm sets its rank for a batch script and for salloc's shell too, which are no ranks of a job.
 */
static int32_t rank_in(const char *variable)
{
    bool is_in_step = number_of("SLURM_STEP_ID") >= 0 || number_of("SLURM_STEP_NUM_TASKS") > 0;

    return strcmp(variable, "SLURM_PROCID") != 0 || is_in_step ? number_of(variable) : -1;
}

/* A variable that never comes with a size, such as PMIx's, takes that of the launcher around it if
 * their ranks agree. */
static void detect_rank(struct launcher *launcher)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
        int32_t rank = rank_in(rank_variables[i].rank);

        if (rank < 0 || (launcher->rank >= 0 && rank != launcher->rank))
            continue;
        launcher->rank = rank;
        launcher->world_size = MAX(number_of(rank_variables[i].size), 0);
        if (rank_variables[i].size)
            return;
    }
}

static void detect_run(char *run, bool has_rank)
{
    int32_t restarts = number_of("TORCHELASTIC_RESTART_COUNT");

    if (name_by_torchrun(run))
        return;
    if (!name_by_launcher(run)) {
        if (*text_of(RUN_NAME_VARIABLE))
            snprintf(run, RUN_NAME_SIZE, "%s", text_of(RUN_NAME_VARIABLE));
        else if (has_rank)
            name_by_parent(run);
        else
            name_by_time(run);
    }
    char suffix[24];
    size_t length = strnlen(run, RUN_NAME_SIZE - sizeof suffix);
    snprintf(suffix, sizeof suffix, "-restart-%d", restarts);
    /* A `run` inside torchrun has passed the name on with the suffix. */
    if (restarts > 0 && !text_ends_with(run, suffix))
        memcpy(run + length, suffix, sizeof suffix);
}

bool launcher_is_torchrun_alone(void)
{
    for (size_t i = 1; i < COUNT_OF(rank_variables); i++)
        if (strcmp(rank_variables[i].rank, "SLURM_PROCID") != 0 && getenv(rank_variables[i].rank))
            return false;
    return getenv(OVERSEER_VARIABLE) && getenv("TORCHELASTIC_RUN_ID") &&
           number_of("WORLD_SIZE") > 1;
}

bool launcher_misses_workers(void)
{
    const char *own_rank = rank_variables[0].rank, *own_size = rank_variables[0].size;

    for (size_t i = 1; i < COUNT_OF(rank_variables); i++) {
        int32_t size = number_of(rank_variables[i].size);

        if (size > 0)
            return getenv(own_size) ? number_of(own_size) > size : getenv(own_rank) != NULL;
    }
    return false;
}

static bool take_over_from_parent(struct launcher *launcher)
{
    const char *text = text_of(PARENT_RANK_VARIABLE);
    char *rest;
    long rank = strtol(text, &rest, 10), size = strtol(rest, &rest, 10);

    if (*rest != ' ' || rank < 0 || rank >= size || size > INT32_MAX)
        return false;
    launcher->rank = (int32_t)rank;
    launcher->world_size = (int32_t)size;
    snprintf(launcher->run, RUN_NAME_SIZE, "%s", rest + 1);
    return true;
}

void launcher_detect(struct launcher *launcher)
{
    *launcher = (struct launcher){.rank = -1};
    if (!take_over_from_parent(launcher)) {
        detect_rank(launcher);
        detect_run(launcher->run, launcher->rank >= 0);
    }
    for (char *at = launcher->run; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && (*at != '.' || at == launcher->run))
            *at = '_';
}
