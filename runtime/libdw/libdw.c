#include "libdw/libdw.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdlib.h>

#define LIBDW_FILE "libdw.so.1"

struct libdw libdw;

static bool load(bool apart)
{
    static bool was_tried, is_loaded;

    if (was_tried)
        return is_loaded;
    void *library = apart ? dlmopen(LM_ID_NEWLM, LIBDW_FILE, RTLD_LAZY) : NULL;
    libdw.release = library ? (void (*)(void *))dlsym(library, "free") : free;
    if (!library)
        library = dlopen(LIBDW_FILE, RTLD_LAZY | RTLD_LOCAL);
    was_tried = true;
    is_loaded = library;
#define FIND(name) \
    is_loaded = is_loaded && (libdw.name = (__typeof__(name) *)dlsym(library, #name));
    LIBDW_FUNCTIONS(FIND)
    dlerror();
    return is_loaded = is_loaded && libdw.elf_version(EV_CURRENT) != EV_NONE;
}

bool libdw_load(void)
{
    return load(false);
}

bool libdw_load_apart(void)
{
    return load(true);
}

static jmp_buf guard;

bool libdw_guard(void (*work)(void *context), void *context)
{
    if (setjmp(guard))
        return false;
    work(context);
    return true;
}

void libdw_give_up(void)
{
    longjmp(guard, 1);
}
