#include "sources/torch/passing_on.h"

#include "base/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

struct file_search {
    size_t to_skip;
    char *path;
};

static int copy_path(struct dl_phdr_info *file, size_t size, void *data)
{
    struct file_search *search = data;

    (void)size;
    if (search->to_skip--)
        return 0;
    path_format(search->path, "%s", file->dlpi_name);
    return 1;
}

/* Python loads libraries privately, so RTLD_NEXT does not reach them. The loader may not be called
 * from within its own walk over the files. */
void *displaced_function(const char *name, const void *own)
{
    int saved_errno = errno;
    void *found = dlsym(RTLD_NEXT, name);
    char path[PATH_MAX];

    for (size_t index = 1; !found && dl_iterate_phdr(copy_path, &(struct file_search){index, path});
         index++) {
        void *file = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;

        found = file ? dlsym(file, name) : NULL;
        found = found == own ? NULL : found;
        /* The file that has the function stays open, since we keep its address. */
        if (file && !found)
            dlclose(file);
    }
    dlerror();
    errno = saved_errno;
    return found;
}
