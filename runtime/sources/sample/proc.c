#include "sources/sample/proc.h"

#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static struct kept_file process_file = {.fd = -1};

bool proc_read_process(struct proc_status *status)
{
    return (kept_file_is_intact(&process_file) ||
            kept_file_take(&process_file, open("/proc/self/stat", O_RDONLY | O_CLOEXEC))) &&
           proc_status_read(process_file.fd, status);
}

bool proc_read_thread(pid_t thread, struct proc_status *status)
{
    struct kept_file file;
    char path[64];

    snprintf(path, sizeof path, "/proc/self/task/%d/stat", (int)thread);
    bool was_read = kept_file_take(&file, open(path, O_RDONLY | O_CLOEXEC)) &&
                    proc_status_read(file.fd, status);
    kept_file_close(&file);
    return was_read;
}

/* closedir() would close a descriptor that has meanwhile become the program's. */
bool proc_list_threads(thread_ids *ids)
{
    static _Alignas(struct dirent64) char entries[8192];
    struct kept_file folder;
    bool is_listed = kept_file_take(&folder, open("/proc/self/task", O_RDONLY | O_CLOEXEC));
    long size = 0;

    ids->count = 0;
    while (is_listed && (size = syscall(SYS_getdents64, folder.fd, entries, sizeof entries)) > 0) {
        for (const char *at = entries; is_listed && at < entries + size;) {
            pid_t id = (pid_t)strtol(at + offsetof(struct dirent64, d_name), NULL, 10);
            unsigned short length;

            is_listed = !id || ARRAY_PUSH(*ids, id);
            memcpy(&length, at + offsetof(struct dirent64, d_reclen), sizeof length);
            at += length;
        }
    }
    kept_file_close(&folder);
    return is_listed && !size;
}

void proc_close(void)
{
    kept_file_close(&process_file);
}

static int64_t cpu_ns(clockid_t clock)
{
    struct timespec time;

    return clock_gettime(clock, &time) ? -1 : time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* The kernel's numbering of clocks, which the C library offers only for a pthread_t. */
int64_t proc_thread_cpu_ns(pid_t thread)
{
    return cpu_ns((clockid_t)(~(unsigned)thread << 3 | 6));
}

int64_t proc_others_cpu_ns(void)
{
    return cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns(CLOCK_THREAD_CPUTIME_ID);
}
