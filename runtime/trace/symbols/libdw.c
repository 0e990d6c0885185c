#include "trace/symbols/libdw.h"

#include <dlfcn.h>

struct libdw libdw;

bool libdw_load(void)
{
    static bool was_tried, is_loaded;

    if (was_tried)
        return is_loaded;
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
    was_tried = true;
    is_loaded = library;
#define FIND(name) \
    is_loaded = is_loaded && (libdw.name = (__typeof__(name) *)dlsym(library, #name));
    LIBDW_FUNCTIONS(FIND)
    dlerror();
    return is_loaded = is_loaded && libdw.elf_version(EV_CURRENT) != EV_NONE;
}
