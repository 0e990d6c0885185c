#include "base/loaded_libraries.h"

#include "base/files.h"

#include <link.h>
#include <string.h>

static int has_name(struct dl_phdr_info *file, size_t size, void *start)
{
    (void)size;
    return strncmp(path_file_name(file->dlpi_name), start, strlen(start)) == 0;
}

bool library_is_loaded(const char *start_of_name)
{
    return dl_iterate_phdr(has_name, (void *)start_of_name);
}
