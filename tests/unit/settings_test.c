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
    static const char *const sizes[] = {"100", "-1G", "1K", "G", "1GG", "99999999T", ""};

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
    CHECK_STR(launcher.run, "_._a_b-2");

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
    text_stays_text();
    return check_result();
}
