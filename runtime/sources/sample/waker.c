#include "sources/sample/waker.h"

#include "base/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

/* All such files have the same inode, so ours are marked by the signal that they would raise with
 * O_ASYNC, which they do not have. The C library keeps these two numbers from programs. */
enum {
    MARK_EVENTS = 32,
    MARK_BELL = 33,
    BLIND_WAIT_MS = 10
};

static struct kept_file events = {.fd = -1}, bell = {.fd = -1};

static void take(struct kept_file *file, int fd, int mark)
{
    if (kept_file_take(file, fd) && fcntl(file->fd, F_SETSIG, mark) != 0)
        kept_file_close(file);
}

static bool is_ours(const struct kept_file *file, int mark)
{
    return file->fd >= 0 && fcntl(file->fd, F_GETSIG) == mark;
}

void waker_open(void)
{
    take(&events, epoll_create1(EPOLL_CLOEXEC), MARK_EVENTS);
    take(&bell, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), MARK_BELL);
}

void waker_close(void)
{
    if (is_ours(&events, MARK_EVENTS))
        kept_file_close(&events);
    if (is_ours(&bell, MARK_BELL))
        kept_file_close(&bell);
    events.fd = bell.fd = -1;
}

bool waker_is_lost(void)
{
    return (events.fd >= 0 && !is_ours(&events, MARK_EVENTS)) ||
           (bell.fd >= 0 && !is_ours(&bell, MARK_BELL));
}

void waker_watch(int event_fd)
{
    if (is_ours(&events, MARK_EVENTS))
        epoll_ctl(events.fd, EPOLL_CTL_ADD, event_fd, &(struct epoll_event){.events = EPOLLIN});
}

/* Unlike epoll_wait(), poll() takes nothing from a file that has meanwhile become the program's. */
bool waker_wait(int limit_ms)
{
    struct pollfd files[] = {{events.fd, POLLIN, 0}, {bell.fd, POLLIN, 0}};
    eventfd_t calls;

    if (poll(files, COUNT_OF(files), events.fd < 0 ? MIN(limit_ms, BLIND_WAIT_MS) : limit_ms) < 0)
        poll(NULL, 0, BLIND_WAIT_MS);
    else if (files[1].revents && is_ours(&bell, MARK_BELL))
        eventfd_read(bell.fd, &calls);
    return files[0].revents == POLLIN;
}

void waker_call(void)
{
    struct kept_file file = {.fd = __atomic_load_n(&bell.fd, __ATOMIC_RELAXED)};

    if (is_ours(&file, MARK_BELL))
        eventfd_write(file.fd, 1);
}
