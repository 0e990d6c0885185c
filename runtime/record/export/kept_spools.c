#include "record/export/kept_spools.h"

#include "base/files.h"
#include "base/notice.h"
#include "base/output_path.h"
#include "clock/clock.h"
#include "record/spool_access.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOTE_ENDING ".not-written.txt"

enum {
    TEXT_SIZE = 4 * PATH_MAX
};

/* Other hosts and earlier runs may have left lines there, whose spools still exist. */
static bool append_to_note(const char *path, const char *line)
{
    struct kept_file note;
    bool was_written =
        kept_file_take(
            &note, open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                        0666)) &&
        file_write_stream(note.fd, line, strlen(line));

    kept_file_close(&note);
    return was_written;
}

/* For a process that has lost its stderr. The note lies where the user will look for the trace, or
 * else in the folder in which the run started. */
static void leave_note(const char *output, const char *text)
{
    static char path[PATH_MAX], line[TEXT_SIZE + 1];

    snprintf(line, sizeof line, "%s\n", text);
    if (!output_path_is_stream(output) && path_format(path, "%s" NOTE_ENDING, output) &&
        append_to_note(path, line))
        return;
    if (path_format(path, "%s/%s" NOTE_ENDING, session_identity()->folder, path_file_name(output)))
        append_to_note(path, line);
}

void kept_spools_explain_for(const char *reason, bool has_default_name)
{
    static char text[TEXT_SIZE];
    static char folder[PATH_MAX], output[PATH_MAX], usual[PATH_MAX], quoted[3][PATH_MAX];
    const struct identity *identity = session_identity();

    session_spool_folder(folder);
    if (!*folder || !settings_output_path(&identity->settings, identity->folder,
                                          identity->launcher.run, output))
        return;
    /* A name after -o would be replaced. Without one, `merge` finds a free name. */
    bool is_named = *identity->settings.output && !has_default_name;
    /* Only some ranks may have had to spool under $TMPDIR. */
    bool has_two_folders = settings_spool_folder(&identity->settings, identity->folder,
                                                 identity->launcher.run, usual) &&
                           strcmp(usual, folder) != 0 && access(usual, F_OK) == 0;
    snprintf(text, sizeof text,
             "%s, so the spools are kept. To get the trace: rankweave merge %s%s%s%s%s", reason,
             has_two_folders ? shell_quote(usual, quoted[2], PATH_MAX) : "",
             has_two_folders ? " " : "", shell_quote(folder, quoted[0], PATH_MAX),
             is_named ? " -o " : "", is_named ? shell_quote(output, quoted[1], PATH_MAX) : "");
    if (!notice_try("%s", text))
        leave_note(output, text);
}

void kept_spools_explain(const char *reason)
{
    kept_spools_explain_for(reason, false);
}

/* Rank 0 may be untraced or dead, so whoever comes first speaks. An earlier run may have had the
 * same folder. */
static bool is_first_to_announce(const char *mark)
{
    int64_t now_ns = clock_wall_ns();
    struct timespec now = {now_ns / 1000000000, now_ns % 1000000000};
    struct stat status;
    int fd = open(mark, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd >= 0)
        close(fd);
    else if (errno == EEXIST && stat(mark, &status) == 0 &&
             file_changed_ns(&status) >= session_identity()->run_start_ns)
        return false;
    /* The file system's own clock is coarser. */
    utimensat(AT_FDCWD, mark, (struct timespec[]){now, now}, 0);
    return true;
}

void kept_spools_explain_once(const char *reason)
{
    static char folder[PATH_MAX], path[PATH_MAX];

    session_spool_folder(folder);
    if (*folder && path_format(path, "%s/.announced", folder) && is_first_to_announce(path))
        kept_spools_explain(reason);
}
