/* Preloaded, this fails the allocations that rankweave's libraries make, and those that
 * jansson make for them, from number $FAIL_FROM on. At exit it prints how many there were. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own allocator */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static long allocations, fail_from;

__attribute__((constructor)) static void start(void)
{
    fail_from = getenv("FAIL_FROM") ? strtol(getenv("FAIL_FROM"), NULL, 10) : 0;
}

__attribute__((destructor)) static void report(void)
{
    if (!fail_from && allocations)
        fprintf(stderr, "allocations: %ld\n", allocations);
}

static int fails(void *caller)
{
    struct dl_find_object found;

    if (_dl_find_object(caller, &found) != 0)
        return 0;
    const char *library = found.dlfo_link_map->l_name;
    if (!strstr(library, "librankweave") && !strstr(library, "libjansson"))
        return 0;
    if (++allocations < fail_from || !fail_from)
        return 0;
    errno = ENOMEM;
    return 1;
}

void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_realloc(memory, size);
}
