#include "record/error_stream.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static struct kept_file original = {.fd = -1};

/* If we are loaded late, a descriptor that closes on exec shows that it was not inherited. */
__attribute__((constructor(101))) static void note_original(void)
{
    int saved_errno = errno;
    struct stat status;

    if (fcntl(STDERR_FILENO, F_GETFD) == 0 && fstat(STDERR_FILENO, &status) == 0)
        original = (struct kept_file){STDERR_FILENO, status.st_dev, status.st_ino};
    errno = saved_errno;
}

/* We keep no descriptor of our own: it would hold open a pipe whose reader waits for its end. */
int error_stream_now(void)
{
    struct kept_file output = {STDOUT_FILENO, original.device, original.inode};

    if (original.fd < 0 || kept_file_is_intact(&original))
        return original.fd;
    return kept_file_is_intact(&output) ? output.fd : -1;
}
