#include "record/export.h"

#include "base/notice.h"
#include "record/family.h"
#include "record/module.h"
#include "record/ring.h"
#include "record/session.h"
#include "record/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Remembers how far this process's events have been drained or appended. */
static struct increment *own_increment;
/* Of the last session, while its children live on. */
static char late_roster_path[PATH_MAX];
static int own_folders = 2;

static void print_merge_command(const char *reason, bool has_default_name)
{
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
    notice("%s, so the spools are kept. To get the trace: rankweave merge %s%s%s%s%s", reason,
           has_two_folders ? shell_quote(usual, quoted[2], PATH_MAX) : "",
           has_two_folders ? " " : "", shell_quote(folder, quoted[0], PATH_MAX),
           is_named ? " -o " : "", is_named ? shell_quote(output, quoted[1], PATH_MAX) : "");
}

void export_print_merge_command(const char *reason)
{
    print_merge_command(reason, false);
}

static const struct gather_module *load_module(void)
{
    const char *problem = NULL;
    const struct gather_module *module = module_load(&problem);

    if (!module)
        notice("cannot write the trace: %s", problem);
    return module;
}

/* Marks the present in the spool, and returns its descriptor or -1. */
static int spool_as_of_now(void)
{
    struct session_lock lock = session_lock();

    if (session_is_recording())
        spool_note_time();
    int fd = spool_descriptor();
    session_unlock(lock);
    return fd;
}

static int complain(int error)
{
    if (error)
        notice("cannot write the trace: %s", output_problem(error));
    return error;
}

/* The family's own earlier trace is the one file that a default name may replace. */
static void take_over_name(struct destination *destination, const char *path)
{
    path_format(destination->path, "%s", path);
    destination->keeps_existing = false;
}

/* Returns ECANCELED for a trace that is written, but too large to do without its spools. */
static int write_whole(struct destination *destination, int leader_fd, const struct roster *roster,
                       bool speaks)
{
    if (roster->is_incomplete)
        return complain(ENOMEM);
    const struct gather_module *module = load_module();
    char folder[PATH_MAX], written_path[PATH_MAX];
    struct gather_request request = {
        .spool_fd = leader_fd,
        .spool_folder = folder,
        .child_paths = roster->children.items,
        .child_count = roster->children.count,
        .output_path = *destination->path ? destination->path : NULL,
        .keeps_existing = destination->keeps_existing,
        .written_path = written_path,
        .output_fd = *destination->path ? -1 : file_create_temporary(),
        .format = destination->format,
        .as_array = session_identity()->settings.as_array && session_identity()->is_hosted,
        .is_quiet = !speaks,
        .dropped = ring_homeless_events(),
    };

    if (!request.output_path && request.output_fd < 0)
        return complain(errno);
    session_spool_folder(folder);
    enum gather_result result = module ? module->gather(&request) : GATHER_FAILED;
    int error = result == GATHER_FAILED ? EIO : 0;
    if (!error && destination->keeps_existing)
        take_over_name(destination, written_path);
    if (request.output_fd >= 0) {
        error = error ? error : complain(destination_replace(destination, request.output_fd));
        close(request.output_fd);
    }
    return !error && result == GATHER_TOO_LARGE_TO_VIEW ? ECANCELED : error;
}

static void note_stamp(const struct destination *destination, const struct roster *roster)
{
    char stamp[STAMP_SIZE];

    destination_stamp(destination, stamp);
    roster_note_stamp(roster, stamp);
}

/* A newer trace may have taken the file's place meanwhile, and then stays. */
static int rewrite_for_leader(struct destination *destination, const struct roster *roster)
{
    char stamp[STAMP_SIZE];

    if (destination->keeps_existing && roster->trace_path)
        take_over_name(destination, roster->trace_path);
    destination_stamp(destination, stamp);
    if (*stamp && roster->stamp && *roster->stamp && strcmp(stamp, roster->stamp) != 0)
        return 0;
    roster_note_stamp(roster, ""); /* in case we are killed while we write */
    int fd = open(roster->leader_path, O_RDONLY | O_CLOEXEC);
    int error = fd < 0 ? complain(errno) : write_whole(destination, fd, roster, false);

    if (fd >= 0)
        close(fd);
    note_stamp(destination, roster);
    return error;
}

/* After a failure the events are still to be taken, by a reader that starts from the marks. */
static void settle(const struct gather_module *module, bool was_delivered)
{
    if (was_delivered) {
        module->increment_confirm(own_increment, session_define);
    } else {
        module->increment_free(own_increment);
        own_increment = NULL;
    }
}

static int append_increment(const struct gather_module *module,
                            const struct destination *destination, struct increment *increment)
{
    int scratch = file_create_temporary();
    int error = scratch < 0 ? errno : module->increment_write(increment, scratch, true);

    if (!error)
        error = destination_append(destination, scratch);
    if (scratch >= 0)
        close(scratch);
    return complain(error);
}

static bool open_own_increment(const struct gather_module *module)
{
    int fd = spool_as_of_now();

    if (fd >= 0 && !own_increment)
        own_increment = module->increment_open(fd);
    return fd >= 0 && own_increment;
}

static int append_own_events(const struct destination *destination)
{
    const struct gather_module *module = load_module();

    if (!session_spool_size())
        return 0;
    if (!module || !open_own_increment(module))
        return EIO;
    int error = append_increment(module, destination, own_increment);
    settle(module, !error);
    return error;
}

/* A child that is killed, or leaves by _exit(), appends nothing itself. */
static int append_for_dead_children(const struct destination *destination,
                                    const struct roster *roster)
{
    const struct gather_module *module = load_module();
    int error = !module ? EIO : roster->is_incomplete ? complain(ENOMEM) : 0;

    for (size_t i = 0; !error && i < roster->children.count; i++) {
        const char *path = roster->children.items[i];
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        struct increment *increment = fd >= 0 ? module->increment_open(fd) : NULL;

        if (increment && !module->increment_is_alive(increment) &&
            !(error = append_increment(module, destination, increment)))
            unlink(path);
        module->increment_free(increment);
        if (fd >= 0)
            close(fd);
    }
    return error;
}

int export_flush(struct destination *destination)
{
    struct roster roster;
    int error = 0;

    if (!destination->format ||
        (!destination->appends && !destination_can_be_rewritten(destination)))
        return 0;
    int fd = spool_as_of_now();
    roster_open(&roster, family_roster_path());
    if (destination->appends)
        error = append_own_events(destination) ?: append_for_dead_children(destination, &roster);
    else if (session_identity()->leads_family)
        error = fd < 0 ? complain(EBADF) : write_whole(destination, fd, &roster, false);
    else if (roster.leader_path)
        error = rewrite_for_leader(destination, &roster);
    roster_close(&roster);
    return error == ECANCELED ? 0 : error;
}

/* For whoever leaves after the leader, or appends. */
static int tidy_up_if_last(struct destination *destination, const struct roster *roster)
{
    int error = 0;

    if (destination->appends)
        error = append_for_dead_children(destination, roster);
    else if (roster->is_incomplete)
        return complain(ENOMEM);
    else if (!roster->leader_path)
        return 0;
    else if (!roster->others_live)
        error = rewrite_for_leader(destination, roster);
    if (!error && !roster->others_live && !session_identity()->settings.keep_spool)
        roster_delete(roster, own_folders);
    return error;
}

static int finish_as_leader(struct destination *destination, int fd, struct roster *roster)
{
    const struct identity *identity = session_identity();
    int error =
        fd < 0 ? complain(EBADF) : write_whole(destination, fd, roster, identity->is_hosted);

    if (error)
        return error;
    if (roster->others_live && destination_can_be_rewritten(destination)) {
        roster_note_leader(roster, spool_path(), destination->path);
        note_stamp(destination, roster);
    } else if (!identity->settings.keep_spool) {
        roster_delete(roster, own_folders);
        session_delete_spool();
    }
    return 0;
}

/* The leader has written the only trace that there will be, and has deleted the roster. */
static bool missed_its_pipe(const struct destination *destination, const struct roster *roster)
{
    return roster->fd < 0 && !destination->appends && !destination_can_be_rewritten(destination);
}

int export_finish(struct destination *destination)
{
    const struct identity *identity = session_identity();
    struct roster roster;
    int error = 0, fd = session_stop();

    own_folders = spool_own_folders(identity);
    if (destination->appends && !(error = append_own_events(destination)))
        session_delete_spool();
    family_leave();
    roster_open(&roster, family_roster_path());
    if (identity->leads_family && !destination->appends)
        error = finish_as_leader(destination, fd, &roster);
    else if (missed_its_pipe(destination, &roster) && !identity->settings.keep_spool)
        session_delete_spool();
    else if (destination->format && !error)
        error = tidy_up_if_last(destination, &roster);
    path_format(late_roster_path, "%s", roster.others_live ? roster.path : "");
    roster_close(&roster);
    if (error && error != ECANCELED)
        print_merge_command("the trace was not written", destination->keeps_existing);
    export_forget_session();
    return error == ECANCELED ? 0 : error;
}

void export_forget_session(void)
{
    if (own_increment)
        settle(load_module(), false);
}

void export_for_late_children(struct destination *destination)
{
    struct roster roster;

    if (!*late_roster_path || !destination->format)
        return;
    roster_open(&roster, late_roster_path);
    tidy_up_if_last(destination, &roster);
    roster_close(&roster);
    *late_roster_path = '\0';
}

void export_finish_hosted(void)
{
    static struct destination destination;
    const struct identity *identity = session_identity();

    /* The rank that this child was forked from gathers it. */
    if (identity->has_mpi && !identity->leads_family) {
        session_stop();
        return;
    }
    if (!settings_output_path(&identity->settings, identity->folder, identity->launcher.run,
                              destination.path)) {
        complain(errno);
        return;
    }
    destination.keeps_existing = !*identity->settings.output;
    destination.format = format_of_name(destination.path, NULL);
    export_finish(&destination);
}

/* The text has a comma before each event; the first becomes the bracket. */
static char *read_array(int fd)
{
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *text = malloc(size + sizeof "[]");

    if (text && file_read(fd, text, size, 0) == size) {
        memcpy(text + MAX(size, 1), "]", sizeof "]");
        *text = '[';
        return text;
    }
    free(text);
    return NULL;
}

char *export_drain(void)
{
    const struct gather_module *module = load_module();

    if (!session_spool_size())
        return strdup("[]");
    int scratch = module && open_own_increment(module) ? memfd_create("drain", MFD_CLOEXEC) : -1;
    if (scratch < 0)
        return NULL;
    char *text =
        module->increment_write(own_increment, scratch, false) ? NULL : read_array(scratch);
    close(scratch);
    settle(module, text);
    return text;
}

void export_forget_parent(void)
{
    own_increment = NULL;
    *late_roster_path = '\0';
}
