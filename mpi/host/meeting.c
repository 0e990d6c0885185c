#include "mpi/host/meeting.h"

#include "base/files.h"
#include "record/error_stream.h"
#include "record/export/kept_spools.h"
#include "record/family.h"
#include "record/session/module.h"
#include "record/session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The file starts with this. The spools of those that have left follow, each ended by a NUL. */
struct attendance {
    int32_t arrived, left;
};

/* NULL if there is no spool. */
static const char *meeting_path(void)
{
    static char folder[PATH_MAX], path[PATH_MAX];

    session_spool_folder(folder);
    return *folder && path_format(path, "%s/.meeting", folder) ? path : NULL;
}

/* Returns the file, locked until it is closed, or -1. */
static int enter(struct attendance *attendance)
{
    const char *path = meeting_path();
    int fd = path ? open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600) : -1, locked = -1;

    while (fd >= 0 && (locked = lockf(fd, F_LOCK, 0)) != 0 && errno == EINTR)
        continue;
    if (fd >= 0 && locked != 0) {
        close(fd);
        return -1;
    }
    if (fd >= 0 && file_read(fd, attendance, sizeof *attendance, 0) != sizeof *attendance)
        *attendance = (struct attendance){0};
    return fd;
}

static bool write_attendance(int fd, struct attendance attendance)
{
    return lseek(fd, 0, SEEK_SET) == 0 && file_write_stream(fd, &attendance, sizeof attendance);
}

void meeting_arrive(void)
{
    struct attendance attendance;
    int fd = session_identity()->settings.no_gather ? -1 : enter(&attendance);

    if (fd < 0)
        return;
    /* An earlier job of the same name may have left the file. */
    if (attendance.arrived >= session_identity()->launcher.world_size && ftruncate(fd, 0) == 0)
        attendance = (struct attendance){0};
    attendance.arrived++;
    IGNORE(write_attendance(fd, attendance));
    close(fd);
}

void meeting_cancel(void)
{
    const char *path = meeting_path();

    if (path)
        unlink(path);
}

static bool append_spools(int fd)
{
    static char own[PATH_MAX];
    static struct roster roster;

    session_spool_path(own);
    roster_open(&roster, family_roster_path());
    bool is_written = !roster.is_incomplete && lseek(fd, 0, SEEK_END) > 0 &&
                      file_write_stream(fd, own, strlen(own) + 1);
    for (size_t i = 0; is_written && i < roster.children.count; i++)
        is_written =
            file_write_stream(fd, roster.children.items[i], strlen(roster.children.items[i]) + 1);
    roster_close(&roster);
    return is_written;
}

/* The program's, without our libraries, and with the folder in which the run started. The caller
 * frees it. */
static char **environment_for_command(void)
{
    static char folder[PATH_MAX];
    size_t count = 0, kept = 0;

    while (environ && environ[count])
        count++;
    char **variables = calloc(count + 2, sizeof *variables);
    if (variables && path_format(folder, RUN_FOLDER_VARIABLE "=%s", session_identity()->folder))
        variables[kept++] = folder;
    for (size_t i = 0; variables && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = environ[i];
    return variables;
}

/* tools/cli/conclude.h explains the command. */
static bool conclude(int fd)
{
    static char folder[PATH_MAX], program[PATH_MAX];
    char *words[] = {
        program, "private-conclude", folder, (char *)session_identity()->launcher.run, "", NULL};
    char **variables = environment_for_command();
    posix_spawn_file_actions_t actions;
    pid_t child;

    session_spool_folder(folder);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
    if (error_stream_now() < 0)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    else
        posix_spawn_file_actions_adddup2(&actions, error_stream_now(), STDERR_FILENO);
    bool has_run = variables && path_format(program, "%s" PROGRAM_FROM_LIBRARY, module_folder()) &&
                   lseek(fd, sizeof(struct attendance), SEEK_SET) > 0 &&
                   posix_spawn(&child, program, &actions, NULL, words, variables) == 0;
    while (has_run && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    posix_spawn_file_actions_destroy(&actions);
    free(variables);
    return has_run;
}

/* NULL if the trace is written, or if a rank that leaves later will see to it. */
static const char *leave(int fd, struct attendance attendance)
{
    attendance.left++;
    if (!append_spools(fd) || !write_attendance(fd, attendance))
        return "the ranks cannot write to their spool folder";
    if (attendance.left == session_identity()->launcher.world_size)
        return conclude(fd) ? NULL : "the rankweave command cannot be run";
    return attendance.left < attendance.arrived
               ? NULL
               : "this job uses MPI Sessions, and not all its ranks have recorded into one folder";
}

void meeting_leave(void)
{
    struct attendance attendance;
    const char *problem = "--no-gather is set";

    session_stop();
    if (!session_identity()->settings.no_gather) {
        int fd = enter(&attendance);

        problem = fd < 0 ? "this job uses MPI Sessions, and its spool folder has no locks"
                         : leave(fd, attendance);
        if (fd >= 0)
            close(fd);
    }
    if (problem)
        kept_spools_explain_once(problem);
}
