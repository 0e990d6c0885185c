#include "record/error_stream.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static struct kept_file original = {.fd = -1}, held = {.fd = -1};

/* If we are loaded late, a descriptor that closes on exec shows that it was not inherited. */
__attribute__((constructor(101))) static void note_original(void)
{
    int saved_errno = errno;
    struct stat status;

    if (fcntl(STDERR_FILENO, F_GETFD) == 0 && fstat(STDERR_FILENO, &status) == 0)
        original = (struct kept_file){STDERR_FILENO, status.st_dev, status.st_ino};
    errno = saved_errno;
}

int error_stream_now(void)
{
    return kept_file_is_intact(&original) ? original.fd : kept_file_is_intact(&held) ? held.fd : -1;
}

void error_stream_hold(void)
{
    if (held.fd < 0 && kept_file_is_intact(&original))
        kept_file_take(&held, fcntl(original.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

void error_stream_release(void)
{
    kept_file_close(&held);
}
