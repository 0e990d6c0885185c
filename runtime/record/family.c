#include "record/family.h"

#include "base/files.h"
#include "base/proc_status.h"
#include "record/state.h"
#include "spool/format/family_format.h"
#include "spool/format/spool_format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* An entry is one of these, a path and a NUL. */
enum {
    MARK_CHILD = 'c',
    MARK_FORKED_CHILD = 'f',
    MARK_LEADER = 'l',
    MARK_TRACE = 't',
    MARK_STAMP = 's' /* which has no path, but the stamp */
};

enum {
    LOCK_LIVING,
    LOCK_EXPORTING
};

static char roster_path[PATH_MAX];
static struct kept_file held_roster = {.fd = -1};

void family_locate(const char *path)
{
    path_format(roster_path, "%s", path);
}

void family_locate_in(const char *folder, const struct identity *identity)
{
    if (!*folder || !path_format(roster_path, ROSTER_PATH_FORMAT, folder,
                                 MAX(identity->launcher.rank, 0), identity->host, identity->family))
        *roster_path = '\0';
}

const char *family_roster_path(void)
{
    return roster_path;
}

bool family_hold_lock(bool may_create)
{
    if (kept_file_is_intact(&held_roster))
        return true;
    int fd = may_create ? file_create(roster_path) : -1;
    if (fd < 0)
        fd = open(roster_path, O_RDWR | O_CLOEXEC);
    if (!kept_file_take(&held_roster, fd))
        return false;
    IGNORE(file_lock_byte(held_roster.fd, LOCK_LIVING, F_RDLCK));
    return true;
}

void family_leave(void)
{
    kept_file_close(&held_roster);
}

/* One write, so that entries do not mix. */
static bool append_entry(int fd, char mark, const char *spool)
{
    char entry[PATH_MAX + 2];
    int length = snprintf(entry, sizeof entry, "%c%s", mark, spool);

    return fcntl(fd, F_SETFL, O_APPEND) == 0 && file_write_stream(fd, entry, (size_t)length + 1);
}

bool family_enrol(const char *spool, bool is_forked)
{
    return family_hold_lock(true) &&
           append_entry(held_roster.fd, is_forked ? MARK_FORKED_CHILD : MARK_CHILD, spool);
}

bool family_has_recording_ancestor(const char *own)
{
    char path[PATH_MAX], ending[64];
    int ending_length = snprintf(ending, sizeof ending, "%d" SPOOL_EXTENSION, (int)getpid());
    long pid = getppid();

    for (int i = 0; i < ANCESTOR_LIMIT && pid > 1 && text_ends_with(own, ending);
         i++, pid = proc_status_of(pid).parent)
        if (path_format(path, "%.*s%ld" SPOOL_EXTENSION, (int)strlen(own) - ending_length, own,
                        pid) &&
            access(path, F_OK) == 0)
            return true;
    return false;
}

static void read_entries(struct roster *roster, size_t size)
{
    roster->text = malloc(size + 1);
    roster->is_incomplete = !roster->text;
    size = roster->text ? file_read(roster->fd, roster->text, size, 0) : 0;
    for (char *entry = roster->text, *end;
         size && (end = memchr(entry, '\0', size - (size_t)(entry - roster->text)));
         entry = end + 1) {
        roster->has_forked_child |= *entry == MARK_FORKED_CHILD;
        if (*entry == MARK_LEADER)
            roster->leader_path = entry + 1;
        else if (*entry == MARK_TRACE)
            roster->trace_path = entry + 1;
        else if (*entry == MARK_STAMP)
            roster->stamp = entry + 1;
        else if (*entry && !ARRAY_PUSH(roster->children, entry + 1))
            roster->is_incomplete = true;
    }
}

/* For a file system without locks. A family lives on one host, and a spool's name ends in the pid.
 */
static bool is_of_another_live_process(const char *spool)
{
    char path[PATH_MAX];

    if (!text_ends_with(spool, SPOOL_EXTENSION) ||
        !path_format(path, "%.*s", (int)(strlen(spool) - strlen(SPOOL_EXTENSION)), spool))
        return false;
    const char *dot = strrchr(path, '.');
    long pid = dot ? strtol(dot + 1, NULL, 10) : 0;
    char state = proc_status_of(pid).state;
    return pid != getpid() && state && state != 'Z';
}

void roster_open(struct roster *roster, const char *path)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = LOCK_EXPORTING, .l_len = 1};
    struct stat status;

    *roster = (struct roster){0};
    path_format(roster->path, "%s", path);
    if ((roster->fd = open(roster->path, O_RDWR | O_CLOEXEC)) < 0)
        return;
    /* This kind of lock is not inherited by a child that is forked meanwhile. */
    while (fcntl(roster->fd, F_SETLKW, &lock) != 0 && errno == EINTR)
        continue;
    if (fstat(roster->fd, &status) != 0 || !status.st_nlink) {
        close(roster->fd);
        roster->fd = -1;
        return;
    }
    lock = (struct flock){.l_type = F_WRLCK, .l_start = LOCK_LIVING, .l_len = 1};
    bool has_locks = fcntl(roster->fd, F_OFD_GETLK, &lock) == 0;
    roster->others_live = has_locks && lock.l_type != F_UNLCK;
    read_entries(roster, (size_t)status.st_size);
    for (size_t i = 0; !has_locks && i < roster->children.count; i++)
        roster->others_live |= is_of_another_live_process(roster->children.items[i]);
}

void roster_note_leader(struct roster *roster, const char *spool, const char *trace)
{
    append_entry(roster->fd, MARK_TRACE, trace);
    append_entry(roster->fd, MARK_LEADER, spool);
}

void roster_note_stamp(const struct roster *roster, const char *stamp)
{
    append_entry(roster->fd, MARK_STAMP, stamp);
}

static void delete_file(const char *path, int folders)
{
    char copy[PATH_MAX];

    if (unlink(path) == 0 && path_format(copy, "%s", path))
        remove_empty_folders(copy, folders);
}

void roster_delete(const struct roster *roster, int folders)
{
    char ledger[PATH_MAX];

    if (*roster->path && path_format(ledger, "%s" LEDGER_ENDING, roster->path))
        delete_file(ledger, folders);
    for (size_t i = 0; i < roster->children.count; i++)
        if (text_ends_with(roster->children.items[i], SPOOL_EXTENSION))
            delete_file(roster->children.items[i], folders);
    if (roster->leader_path && text_ends_with(roster->leader_path, SPOOL_EXTENSION))
        delete_file(roster->leader_path, folders);
    if (roster->fd >= 0)
        delete_file(roster->path, folders);
}

void roster_close(struct roster *roster)
{
    if (roster->fd >= 0)
        close(roster->fd);
    ARRAY_FREE(roster->children);
    free(roster->text);
}
