#include "base/launcher.h"

#include "base/compiler.h"
#include "base/files.h"
#include "base/hash.h"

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
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMIX_RANK", NULL},
    {"PALS_RANKID", NULL},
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

/* Hydra, MPICH's launcher, exports no job id. Its proxy, our parent, is told where the launcher
 * listens, and that is the same on every host. */
static bool name_by_hydra(char *run)
{
    char path[64], arguments[1024] = "";

    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)getppid());
    file_read_text(path, arguments, sizeof arguments - 1);
    for (const char *word = arguments; *word; word += strlen(word) + 1) {
        if (strcmp(word, "--control-port") == 0) {
            name_by_hash(run, hash_add_text(0, word + strlen(word) + 1));
            return true;
        }
    }
    return false;
}

static bool name_by_launcher(char *run)
{
    const char *namespace = text_of("PMIX_NAMESPACE");
    const char *torch_id = text_of("TORCHELASTIC_RUN_ID");
    bool by_open_mpi = *text_of("OMPI_COMM_WORLD_RANK"), by_hydra = *text_of("HYDI_CONTROL_FD");

    if (*torch_id && strcmp(torch_id, "none") != 0) {
        snprintf(run, RUN_NAME_SIZE, "%.64s-%d", torch_id,
                 MAX(number_of("TORCHELASTIC_RESTART_COUNT"), 0));
    } else if (by_open_mpi && *namespace) {
        /* Open MPI 4 has only 65,536 namespaces, but it also draws a random key per job. */
        name_by_hash(run, hash_add_text(hash_add_text(0, namespace),
                                        text_of("OMPI_MCA_orte_precondition_transports")));
    } else if (by_hydra) {
        return name_by_hydra(run);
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
    char path[64], status[1024];

    snprintf(path, sizeof path, "/proc/%d/stat", (int)getppid());
    file_read_text(path, status, sizeof status);
    /* Pids are reused, so its start time goes in too: the 20th field after the name. */
    const char *field = strrchr(status, ')');
    for (int skipped = 0; field && skipped < 20; skipped++)
        field = strchr(field + 1, ' ');
    name_by_hash(run, hash_add((uint64_t)getppid(), field ? strtoull(field, NULL, 10) : 0));
}

static void name_by_time(char *run)
{
    time_t now = time(NULL);
    struct tm utc;
    size_t length = strftime(run, RUN_NAME_SIZE, "%Y%m%d-%H%M%S", gmtime_r(&now, &utc));

    snprintf(run + length, RUN_NAME_SIZE - length, "-%d", (int)getpid());
}

void launcher_detect(struct launcher *launcher)
{
    *launcher = (struct launcher){.rank = -1};
    for (size_t i = 0; i < COUNT_OF(rank_variables) && launcher->rank < 0; i++) {
        launcher->rank = number_of(rank_variables[i].rank);
        if (launcher->rank >= 0)
            launcher->world_size = MAX(number_of(rank_variables[i].size), 0);
    }
    launcher->several_programs = number_of("OMPI_NUM_APP_CTX") > 1;
    if (!name_by_launcher(launcher->run)) {
        if (*text_of(RUN_NAME_VARIABLE))
            snprintf(launcher->run, RUN_NAME_SIZE, "%s", text_of(RUN_NAME_VARIABLE));
        else if (launcher->rank >= 0)
            name_by_parent(launcher->run);
        else
            name_by_time(launcher->run);
    }
    for (char *at = launcher->run; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && (*at != '.' || at == launcher->run))
            *at = '_';
}
