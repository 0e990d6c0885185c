#include "record/session/sampled_program.h"

#include "base/files.h"
#include "record/session/session.h"
#include "record/spool.h"
#include "spool/format/sample_format.h"
#include "spool/reader/spool_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pid_t program_pid;
static bool starts_at_io;
static char output_path[PATH_MAX];
static int64_t output_changed_ns;

/* These only start the program. Some of them would also fail if they had a second thread. */
static bool is_starter(void)
{
    static const char names[] =
        " sh ash bash dash ksh ksh93 mksh zsh csh tcsh fish busybox env nice nohup time timeout"
        " stdbuf chrt ionice prlimit setarch setsid setpriv taskset numactl hwloc-bind unshare"
        " nsenter chroot bwrap apptainer singularity ch-run rankweave ";
    char path[PATH_MAX] = "", word[64];

    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        path_format(path, "%s", program_invocation_short_name);
    snprintf(word, sizeof word, " %.60s ", basename(path));
    return strstr(names, word);
}

static bool has_only_posix_calls(struct reader *reader)
{
    const struct process *process = &reader->process;
    struct event events[2 * READER_LEAST_ROOM];

    if (!process_calls(process, LIBRARY_POSIX) || process->has_unordered_events)
        return false;
    for (size_t count; (count = reader->read(reader, events, COUNT_OF(events)));)
        for (size_t i = 0; i < count; i++)
            if (events[i].kind != EVENT_END &&
                (events[i].kind != EVENT_BEGIN ||
                 process_meaning(process, events[i].site).library != LIBRARY_POSIX))
                return false;
    return !reader->out_of_memory;
}

/* Calls on files count as samples do: any process makes them. */
static bool holds_only_samples(int fd)
{
    char error[ERROR_SIZE];
    struct reader *reader = fd >= 0 ? spool_reader_open_as_owner(fd, error) : NULL;
    bool is_so = reader;

    for (size_t i = 0; is_so && i < reader->process.threads.count; i++)
        is_so = strcmp(reader->process.threads.items[i].name, SAMPLER_THREAD_NAME) == 0;
    is_so = is_so || (reader && has_only_posix_calls(reader));
    if (reader)
        reader->close(reader);
    return is_so;
}

/* A starter that we do not know by name has left a spool under our pid, before it became us. */
static void delete_spool_of_starter(const struct identity *identity)
{
    char path[PATH_MAX];
    int fd = spool_choose_path(identity, path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (holds_only_samples(fd))
        unlink(path);
    if (fd >= 0)
        close(fd);
}

static int64_t when_output_changed(void)
{
    struct stat status;

    return stat(output_path, &status) == 0 ? file_changed_ns(&status) : 0;
}

void sampled_program_start(void)
{
    static struct identity detected;
    int saved_errno = errno;

    if (session_identity()->run_pid != getpid())
        return;
    detected = *session_identity();
    session_detect(&detected, false);
    if (settings_need_sampler(&detected.settings) || detected.settings.traces_io) {
        delete_spool_of_starter(&detected);
        if (!is_starter() && settings_output_path(&detected.settings, detected.folder,
                                                  detected.launcher.run, output_path)) {
            program_pid = getpid();
            output_changed_ns = when_output_changed();
            starts_at_io = true;
            if (settings_need_sampler(&detected.settings))
                session_start();
        }
    }
    errno = saved_errno;
}

bool sampled_program_starts_at_io(void)
{
    return starts_at_io || (session_identity()->is_child && session_identity()->is_detected);
}

static bool has_only_samples(void)
{
    struct session_lock lock = session_lock();
    bool is_so = holds_only_samples(spool_descriptor());

    session_unlock(lock);
    return is_so;
}

void sampled_program_discard(void)
{
    starts_at_io = false;
    if (program_pid != getpid() || !has_only_samples())
        return;
    session_stop();
    session_delete_spool();
}

bool sampled_program_was_a_starter(void)
{
    return program_pid == getpid() && when_output_changed() != output_changed_ns &&
           has_only_samples();
}
