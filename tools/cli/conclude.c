#include "cli/conclude.h"

#include "base/files.h"
#include "base/output_path.h"
#include "input/offline.h"
#include "trace/team/parallel.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct conclusion {
    struct settings settings;
    const char *spool_folder;
    struct words spools;
    char output[PATH_MAX];
    bool has_default_name;
};

/* One `run` may start several jobs in turn, and none may replace the trace of another. */
static bool was_written_in_this_run(const char *path)
{
    const char *started = getenv(RUN_STARTED_VARIABLE);
    const char *time = started ? strchr(started, ' ') : NULL;
    struct stat status;

    return time && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
           !output_path_is_stream(path) && file_changed_ns(&status) >= strtoll(time, NULL, 10);
}

static void explain_kept_spools(const struct conclusion *conclusion, const char *reason)
{
    static char quoted[2][PATH_MAX];
    bool is_named = !conclusion->has_default_name;

    notice("%s, so the spools are kept. To get the trace: rankweave merge %s%s%s", reason,
           shell_quote(conclusion->spool_folder, quoted[0], PATH_MAX), is_named ? " -o " : "",
           is_named ? shell_quote(conclusion->output, quoted[1], PATH_MAX) : "");
}

/* Rosters and the like go with the last spool. */
static void remove_folder_if_done(const struct conclusion *conclusion)
{
    char path[PATH_MAX];
    DIR *listing = opendir(conclusion->spool_folder);
    bool has_spool = false;

    for (int removes = 0; listing && removes < 2 && !has_spool; removes++, rewinddir(listing))
        for (const struct dirent *entry; (entry = readdir(listing));) {
            has_spool |= text_ends_with(entry->d_name, SPOOL_EXTENSION);
            if (removes && entry->d_name[0] == '.')
                unlinkat(dirfd(listing), entry->d_name, 0);
        }
    if (listing)
        closedir(listing);
    if (path_format(path, "%s/.", conclusion->spool_folder))
        remove_empty_folders(path, *conclusion->settings.spool ? 1 : 2);
}

static void delete_spools(const struct conclusion *conclusion)
{
    for (int i = 0; i < conclusion->spools.count; i++)
        unlink(conclusion->spools.items[i]);
    remove_folder_if_done(conclusion);
}

static bool write_trace(const struct conclusion *conclusion)
{
    static char written[PATH_MAX];
    struct closing_plan plan = {MAX(conclusion->settings.gather_limit_bytes, 1),
                                !conclusion->settings.no_verdict,
                                .cores = useful_threads((size_t)conclusion->spools.count)};
    struct inputs inputs = {.plan = &plan};
    struct summary summary;
    struct pipeline_input request = {.output_path = conclusion->output,
                                     .keeps_existing = conclusion->has_default_name,
                                     .written_path = written,
                                     .as_array = conclusion->settings.as_array,
                                     .ends_job = true};
    bool is_written = inputs_open(&inputs, conclusion->spools.items, conclusion->spools.count) &&
                      close_job_offline(&inputs, request, conclusion->spool_folder, &summary);

    /* Only spools can tell `status` what became of a rank. */
    if (is_written && inputs_are_intact(&inputs) && !conclusion->settings.keep_spool &&
        !summary.unfinished_ranks && !summary.running_ranks && !plan.is_shortened &&
        !summary_is_too_large_to_view(&summary))
        delete_spools(conclusion);
    inputs_close(&inputs);
    return is_written;
}

/* The paths last as long as the process. */
static bool read_spool_paths(struct words *spools)
{
    static ARRAY(char *) paths;
    char *path = NULL;

    for (size_t size = 0; getdelim(&path, &size, '\0', stdin) > 0; path = NULL, size = 0)
        if (!ARRAY_PUSH(paths, path))
            break;
    free(path);
    *spools = (struct words){paths.items, (int)paths.count};
    return feof(stdin);
}

int conclude_job(struct words words)
{
    static struct conclusion conclusion;
    struct settings *settings = &conclusion.settings;

    if (words.count < 3)
        return EXIT_MISUSE;
    settings_from_environment(settings, false);
    if (!settings_output_path(settings, getenv(RUN_FOLDER_VARIABLE) ?: ".", words.items[1],
                              conclusion.output))
        return EXIT_FAILURE;
    conclusion.spool_folder = words.items[0];
    bool has_paths = read_spool_paths(&conclusion.spools);
    conclusion.has_default_name = !*settings->output || was_written_in_this_run(conclusion.output);

    const char *reason = *words.items[2]                           ? words.items[2]
                         : !has_paths || !write_trace(&conclusion) ? "the trace was not written"
                                                                   : NULL;
    if (reason)
        explain_kept_spools(&conclusion, reason);
    return reason ? EXIT_FAILURE : EXIT_SUCCESS;
}
