/* Preloaded, this fails one operation of rankweave's libraries, or of those that they load: with
 * FAULT_KIND=allocation or write, the one whose number is $FAULT_NUMBER. Forked children go on
 * counting from there. At exit it prints how many there were, so that a test can try each. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own allocator */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static long count, chosen;
static int chosen_error;

__attribute__((constructor)) static void start(void)
{
    const char *kind = getenv("FAULT_KIND"), *number = getenv("FAULT_NUMBER");

    chosen = number ? strtol(number, NULL, 10) : 0;
    chosen_error = !kind ? 0 : strcmp(kind, "write") == 0 ? ENOSPC : ENOMEM;
}

static void report(int status, void *unused)
{
    (void)status, (void)unused;
    if (!chosen && count)
        fprintf(stderr, "operations: %ld\n", count);
}

/* The earliest exit handler runs last. */
__attribute__((constructor)) static void arrange_report(void)
{
    on_exit(report, NULL);
}

static int fails(int error, void *caller)
{
    static const char *const ours[] = {"librankweave", "libjansson", "libdw", "libelf", "libisal"};
    struct dl_find_object found;

    if (error != chosen_error || _dl_find_object(caller, &found) != 0)
        return 0;
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++) {
        if (strstr(found.dlfo_link_map->l_name, ours[i])) {
            if (__atomic_add_fetch(&count, 1, __ATOMIC_RELAXED) != chosen)
                return 0;
            errno = error;
            return 1;
        }
    }
    return 0;
}

#define FAILS(error) fails(error, __builtin_return_address(0))
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

void *malloc(size_t size)
{
    return FAILS(ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t number, size_t size)
{
    return FAILS(ENOMEM) ? NULL : __libc_calloc(number, size);
}

void *realloc(void *memory, size_t size)
{
    return FAILS(ENOMEM) ? NULL : __libc_realloc(memory, size);
}

char *strdup(const char *text)
{
    char *copy = FAILS(ENOMEM) ? NULL : __libc_malloc(strlen(text) + 1);

    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return FAILS(ENOMEM) ? MAP_FAILED
                         : (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

ssize_t write(int fd, const void *data, size_t size)
{
    return FAILS(ENOSPC) ? -1 : syscall(SYS_write, fd, data, size);
}

ssize_t pwritev(int fd, const struct iovec *parts, int number, off_t offset)
{
    return FAILS(ENOSPC) ? -1 : syscall(SYS_pwritev, fd, parts, number, offset, 0);
}

int open(const char *path, int flags, ...)
{
    int creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;

    va_start(arguments, flags);
    int mode = creates ? va_arg(arguments, int) : 0;
    va_end(arguments);
    return creates && FAILS(ENOSPC) ? -1 : (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int ftruncate(int fd, off_t size)
{
    return FAILS(ENOSPC) ? -1 : NEXT(ftruncate)(fd, size);
}

int fsync(int fd)
{
    return FAILS(ENOSPC) ? -1 : NEXT(fsync)(fd);
}

int mkdir(const char *path, mode_t mode)
{
    return FAILS(ENOSPC) ? -1 : NEXT(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    return FAILS(ENOSPC) ? -1 : NEXT(rename)(from, to);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return FAILS(ENOSPC) ? -1 : NEXT(linkat)(from_folder, from, to_folder, to, flags);
}
