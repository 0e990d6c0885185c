#include "cpython/files.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool python_file_is_our_wrapper(const char *path)
{
    return strstr(path, "/_rankweave_torch/") || starts_with(path, "_rankweave_torch/");
}

/* What follows the folder of installed packages, or NULL. */
static const char *package_of(const char *path)
{
    const char *folder = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");

    return folder ? strchr(folder + 1, '/') + 1 : NULL;
}

bool python_file_is_of_framework(const char *path)
{
    const char *package = package_of(path);

    if (package)
        return starts_with(package, "torch/") || starts_with(package, "numpy/") ||
               starts_with(package, "mpi4py/");
    return strstr(path, "/lib/python3.") || strstr(path, "/lib64/python3.") ||
           strstr(path, "/torchinductor_") || starts_with(path, "<frozen ") ||
           starts_with(path, "<eval_with_key>");
}

bool python_file_is_installed(const char *path)
{
    return package_of(path) || python_file_is_of_framework(path);
}

bool python_file_is_interpreter(const char *name)
{
    return starts_with(name, "python") || starts_with(name, "libpython");
}
