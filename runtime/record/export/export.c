#include "record/export/export.h"

#include "base/notice.h"
#include "record/ring.h"
#include "record/session/module.h"
#include "record/spool.h"
#include "record/spool_access.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Remembers how far this process's events have been drained or appended. */
static struct increment *own_increment;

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

int export_complain(int error)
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

int export_whole(struct destination *destination, int leader_fd, const struct roster *roster,
                 bool speaks)
{
    if (leader_fd < 0 || roster->is_incomplete)
        return export_complain(leader_fd < 0 ? EBADF : ENOMEM);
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
        /* A program that asks for its own trace gets all of it. */
        .gather_limit_bytes = session_identity()->is_hosted
                                  ? MAX(session_identity()->settings.gather_limit_bytes, 1)
                                  : 0,
        .dropped = ring_homeless_events(),
    };

    if (!request.output_path && request.output_fd < 0)
        return export_complain(errno);
    session_spool_folder(folder);
    enum gather_result result = module ? module->gather(&request) : GATHER_FAILED;
    int error = result == GATHER_FAILED ? EIO : 0;
    if (!error && destination->keeps_existing)
        take_over_name(destination, written_path);
    if (request.output_fd >= 0) {
        error =
            error ? error : export_complain(destination_replace(destination, request.output_fd));
        close(request.output_fd);
    }
    return !error && result == GATHER_KEEPS_SPOOLS ? ECANCELED : error;
}

void export_note_stamp(const struct destination *destination, const struct roster *roster)
{
    char stamp[STAMP_SIZE];

    destination_stamp(destination, stamp);
    roster_note_stamp(roster, stamp);
}

/* A newer trace may have taken the file's place meanwhile, and then stays. */
int export_for_leader(struct destination *destination, const struct roster *roster)
{
    char stamp[STAMP_SIZE];

    if (roster->is_incomplete)
        return export_complain(ENOMEM);
    if (destination->keeps_existing && roster->trace_path)
        take_over_name(destination, roster->trace_path);
    destination_stamp(destination, stamp);
    if (*stamp && roster->stamp && *roster->stamp && strcmp(stamp, roster->stamp) != 0)
        return 0;
    roster_note_stamp(roster, ""); /* in case we are killed while we write */
    int fd = open(roster->leader_path, O_RDONLY | O_CLOEXEC);
    int error = fd < 0 ? export_complain(errno) : export_whole(destination, fd, roster, false);

    if (fd >= 0)
        close(fd);
    export_note_stamp(destination, roster);
    return error;
}

/* After a failure the events are still to be taken, by a reader that starts from the marks. */
static void conclude_increment(const struct gather_module *module, bool was_delivered)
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
    return export_complain(error);
}

static bool open_own_increment(const struct gather_module *module)
{
    int fd = spool_as_of_now();

    if (fd >= 0 && !own_increment)
        own_increment = module->increment_open(fd);
    return fd >= 0 && own_increment;
}

int export_own_events(const struct destination *destination)
{
    const struct gather_module *module = load_module();

    if (!session_spool_size())
        return 0;
    if (!module || !open_own_increment(module))
        return EIO;
    int error = append_increment(module, destination, own_increment);
    conclude_increment(module, !error);
    return error;
}

/* A child that is killed, or leaves by _exit(), appends nothing itself. */
int export_for_dead_children(const struct destination *destination, const struct roster *roster)
{
    const struct gather_module *module = load_module();
    int error = !module ? EIO : roster->is_incomplete ? export_complain(ENOMEM) : 0;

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
        error = export_own_events(destination) ?: export_for_dead_children(destination, &roster);
    else if (session_identity()->leads_family)
        error = export_whole(destination, fd, &roster, false);
    else if (roster.leader_path)
        error = export_for_leader(destination, &roster);
    roster_close(&roster);
    return error == ECANCELED ? 0 : error;
}

void export_forget_session(void)
{
    if (own_increment)
        conclude_increment(load_module(), false);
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
    conclude_increment(module, text);
    return text;
}

void export_forget_parent(void)
{
    own_increment = NULL;
}
