#include "sources/io/descriptors.h"

#include "record/file_names.h"
#include "record/session/sampled_program.h"
#include "record/session/session.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SHORT_PATH_SIZE = 256 /* as much as we may take of a small stack */
};

uint32_t descriptor_files[DESCRIPTOR_LIMIT];
static unsigned known_limit; /* all descriptors from here on are unknown */
static pid_t own_pid;        /* 0 before our constructor */

static void remember(int fd, uint32_t file)
{
    unsigned limit = __atomic_load_n(&known_limit, __ATOMIC_RELAXED);

    while (limit <= (unsigned)fd &&
           !__atomic_compare_exchange_n(&known_limit, &limit, (unsigned)fd + 1, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    __atomic_store_n(&descriptor_files[fd], file, __ATOMIC_RELAXED);
}

void descriptors_forget(unsigned first, unsigned last)
{
    unsigned limit = __atomic_load_n(&known_limit, __ATOMIC_RELAXED);

    for (unsigned fd = first; fd < limit && fd <= last; fd++)
        __atomic_store_n(&descriptor_files[fd], NO_FILE, __ATOMIC_RELAXED);
}

int descriptor_forget(int fd)
{
    descriptors_forget((unsigned)fd, (unsigned)fd);
    return fd;
}

/* A child of vfork() has our memory, but descriptors of its own. */
static bool is_own_process(void)
{
    return getpid() == own_pid;
}

int descriptor_ignore(int fd)
{
    if ((unsigned)fd < DESCRIPTOR_LIMIT && is_own_process())
        remember(fd, NOT_A_FILE);
    return fd;
}

/* Starting allocates, which could hang in a handler. A handler runs with its own signal blocked.
 * Other threads often block signals for good, so that tells nothing there. */
static bool may_be_in_signal_handler(void)
{
    struct sigaction action;
    sigset_t blocked;

    if (gettid() != own_pid || pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0)
        return false;
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&blocked, number) == 1 && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    return false;
}

static bool is_file_of_system(const char *path)
{
    static const char *const starts[] = {"/proc/", "/sys/", "/memfd:", "/dev/shm/nccl-",
                                         "/dev/mqueue/"};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return *path != '/';
}

/* False if it does not fit. Without /proc, the descriptor's number has to do for a name. */
static bool read_path(int fd, char *path, size_t size)
{
    static const char folder[] = "/proc/self/fd/", unnamed[] = "/dev/fd/";
    char text[sizeof folder + 10], *digits = text + sizeof text - 1;

    *digits = '\0';
    do
        *--digits = (char)('0' + fd % 10);
    while (fd /= 10);
    ssize_t length =
        readlink(memcpy(digits - strlen(folder), folder, sizeof folder - 1), path, size);

    if (length < 0)
        stpcpy(stpcpy(path, unnamed), digits);
    else
        path[MIN((size_t)length, size - 1)] = '\0';
    return length < (ssize_t)size;
}

static uint32_t number_of_path(char *path, const struct stat *status)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(path);

    if (is_file_of_system(path))
        return NOT_A_FILE;
    if (!session_has_started() && (may_be_in_signal_handler() || !session_start()))
        return NO_FILE;
    if (!status->st_nlink && length > strlen(deleted) &&
        strcmp(path + length - strlen(deleted), deleted) == 0)
        path[length - strlen(deleted)] = '\0';
    return file_names_number(path);
}

static uint32_t ask_kernel(int fd)
{
    char short_path[SHORT_PATH_SIZE];
    struct stat status;

    if (fstat(fd, &status) != 0)
        return NO_FILE;
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return NOT_A_FILE;
    char *long_path =
        read_path(fd, short_path, sizeof short_path)
            ? MAP_FAILED
            : mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (long_path == MAP_FAILED)
        return number_of_path(short_path, &status);
    read_path(fd, long_path, PATH_MAX);
    uint32_t file = number_of_path(long_path, &status);

    munmap(long_path, PATH_MAX);
    return file;
}

uint32_t descriptor_identify(int fd)
{
    if (!(session_has_started() || sampled_program_starts_at_io()) || !is_own_process())
        return NO_FILE;
    int saved_errno = errno;

    own_work_begin();
    uint32_t file = ask_kernel(fd);

    remember(fd, file);
    own_work_end();
    errno = saved_errno;
    return file == NOT_A_FILE ? NO_FILE : file;
}

uint32_t descriptor_opened(int fd)
{
    descriptor_forget(fd);
    /* A fork may only be opening the output of the program that it is about to become. */
    return session_has_started() || !session_identity()->is_child ? descriptor_file(fd) : NO_FILE;
}

uint32_t descriptor_closing(int fd)
{
    uint32_t file = (unsigned)fd < DESCRIPTOR_LIMIT
                        ? __atomic_load_n(&descriptor_files[fd], __ATOMIC_RELAXED)
                        : NO_FILE;

    descriptor_forget(fd);
    return file && file != NOT_A_FILE && is_call_of_program() && is_own_process() ? file : NO_FILE;
}

bool may_record_failure(void)
{
    return is_call_of_program() && session_has_started() && is_own_process();
}

/* The numbers are those of the parent's spool. */
static void become_child(void)
{
    own_pid = getpid();
    descriptors_forget(0, UINT_MAX);
}

__attribute__((constructor)) static void watch_forks(void)
{
    own_pid = getpid();
    pthread_atfork(NULL, NULL, become_child);
}
