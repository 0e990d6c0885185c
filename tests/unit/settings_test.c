#include "base/notice.h"
#include "base/settings.h"
#include "support/check.h"

#include <stdlib.h>

static struct settings settings;

static void read_with(const char *variable, const char *value)
{
    clearenv();
    setenv(variable, value, 1);
    settings_from_environment(&settings, false);
}

static void values_are_read_as_people_write_them(void)
{
    read_with("RANKWEAVE_SPOOL_LIMIT", "1.5g");
    CHECK_EQ(settings.spool_limit_bytes, 1536 << 20);
    read_with("RANKWEAVE_SPOOL_LIMIT", "300MiB");
    CHECK_EQ(settings.spool_limit_bytes, 300 << 20);
    read_with("RANKWEAVE_RESYNC", "2%");
    CHECK(settings.resync_percent == 2);
    read_with("RANKWEAVE_RESYNC", "OFF");
    CHECK(settings.resync_percent == 0);
    read_with("RANKWEAVE_NO_GATHER", "Yes");
    CHECK(settings.no_gather);
    read_with("RANKWEAVE_NO_GATHER", "0");
    CHECK(!settings.no_gather);
}

static void bad_values_keep_the_default(void)
{
    static const char *const sizes[] = {"100", "-1G", "0K", "G", "1GG", "99999999T", ""};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        read_with("RANKWEAVE_SPOOL_LIMIT", sizes[i]);
        CHECK_EQ(settings.spool_limit_bytes, INT64_C(8) << 30);
    }
    read_with("RANKWEAVE_ID", "../up");
    CHECK_STR(settings.id, "");
}

static void paths_follow_the_settings(void)
{
    char path[PATH_MAX];

    read_with("RANKWEAVE_ID", "mine");
    CHECK(settings_spool_folder(&settings, "/job", "42.0", path));
    CHECK_STR(path, "/job/merged-mine.trace.json.gz.spool/42.0");
    read_with("RANKWEAVE_OUTPUT", "/far/t.json");
    CHECK(settings_output_path(&settings, "/job", "42.0", path));
    CHECK_STR(path, "/far/t.json");
    read_with("RANKWEAVE_SPOOL", "fast");
    CHECK(settings_spool_folder(&settings, "/job", "42.0", path));
    CHECK_STR(path, "/job/fast/42.0");
}

static struct launcher launched_with(const char *const *variables)
{
    struct launcher launcher;

    clearenv();
    for (; *variables; variables += 2)
        setenv(variables[0], variables[1], 1);
    launcher_detect(&launcher);
    return launcher;
}

#define LAUNCHED_WITH(...) launched_with((const char *const[]){__VA_ARGS__, NULL})
#define SLURM \
    "SLURM_JOB_ID", "77", "SLURM_STEP_ID", "3", "SLURM_PROCID", "1", "SLURM_STEP_NUM_TASKS", "2"

static void the_innermost_launcher_counts(void)
{
    struct launcher launcher = LAUNCHED_WITH(SLURM);

    CHECK_EQ(launcher.rank, 1);
    CHECK_STR(launcher.run, "77.3.0");

    launcher = LAUNCHED_WITH(SLURM, "RANK", "9", "WORLD_SIZE", "16", "TORCHELASTIC_RUN_ID",
                             "../a b", "TORCHELASTIC_RESTART_COUNT", "2");
    CHECK_EQ(launcher.rank, 9);
    CHECK_EQ(launcher.world_size, 16);
    CHECK_STR(launcher.run, "_._a_b-77-2");

    /* Under mpirun, only the hosts other than its own are in a Slurm step. */
    launcher = LAUNCHED_WITH("OMPI_COMM_WORLD_RANK", "0", "PMIX_NAMESPACE", "5");
    struct launcher other =
        LAUNCHED_WITH(SLURM, "OMPI_COMM_WORLD_RANK", "7", "PMIX_NAMESPACE", "5");
    CHECK_EQ(other.rank, 7);
    CHECK_STR(other.run, launcher.run);
    other = LAUNCHED_WITH("OMPI_COMM_WORLD_RANK", "0", "PMIX_NAMESPACE", "6");
    CHECK(strcmp(other.run, launcher.run) != 0);

    CHECK_EQ(LAUNCHED_WITH("RANK", "captain").rank, -1);
}

static void slurm_gives_ranks_only_within_a_step(void)
{
    CHECK_EQ(LAUNCHED_WITH("SLURM_JOB_ID", "7", "SLURM_PROCID", "0").rank, -1);
    CHECK_EQ(LAUNCHED_WITH("SLURM_PROCID", "0", "SLURM_STEP_ID", "4294967290").rank, -1);
    CHECK_EQ(LAUNCHED_WITH(SLURM, "PMIX_RANK", "1").world_size, 2);
    CHECK_EQ(LAUNCHED_WITH(SLURM, "PMIX_RANK", "5").world_size, 0);
    CHECK_EQ(LAUNCHED_WITH(SLURM, "RANK", "1").world_size, 0);
}

static void other_launchers_are_known(void)
{
    struct launcher first =
        LAUNCHED_WITH(SLURM, "FLUX_JOB_ID", "f1", "FLUX_TASK_RANK", "5", "FLUX_JOB_SIZE", "8");
    struct launcher second = LAUNCHED_WITH(SLURM, "FLUX_JOB_ID", "f2", "FLUX_TASK_RANK", "5");

    CHECK(first.rank == 5 && first.world_size == 8 && strcmp(first.run, second.run) != 0);
    CHECK_EQ(LAUNCHED_WITH("JSM_NAMESPACE_RANK", "2", "JSM_NAMESPACE_SIZE", "3").world_size, 3);
    CHECK_EQ(LAUNCHED_WITH("PMI_ID", "4").rank, 4);
}

static void each_restart_of_torchrun_is_a_run(void)
{
#define RESTARTED(name)                                                   \
    LAUNCHED_WITH(RUN_NAME_VARIABLE, name, "TORCHELASTIC_RUN_ID", "none", \
                  "TORCHELASTIC_RESTART_COUNT", "1")
    struct launcher outside = RESTARTED("job"), inside = RESTARTED("job-restart-1");

    CHECK_STR(outside.run, "job-restart-1");
    CHECK_STR(inside.run, "job-restart-1");
}

static void text_stays_text(void)
{
    char quoted[64], text[] = "a\x1b[2J\n\xc2\x9b\xc3\xa9";

    CHECK_STR(shell_quote("/a/b-c.json", quoted, sizeof quoted), "/a/b-c.json");
    CHECK_STR(shell_quote("it's $x", quoted, sizeof quoted), "'it'\\''s $x'");
    make_printable(text);
    CHECK_STR(text, "a?[2J???\xc3\xa9");
}

int main(void)
{
    values_are_read_as_people_write_them();
    bad_values_keep_the_default();
    paths_follow_the_settings();
    the_innermost_launcher_counts();
    slurm_gives_ranks_only_within_a_step();
    other_launchers_are_known();
    each_restart_of_torchrun_is_a_run();
    text_stays_text();
    return check_result();
}
