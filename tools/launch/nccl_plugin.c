#include "launch/nccl_plugin.h"

#include "base/files.h"
#include "base/nccl_version.h"
#include "base/notice.h"
#include "launch/preload.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLUGIN_FILE "libnccl-profiler-rankweave.so"

enum {
    VALUE_SIZE = 1024
};

static bool find_in_file(const char *path, const char *variable, char value[VALUE_SIZE])
{
    FILE *file = fopen(path, "re");
    size_t length = strlen(variable);
    bool found = false;

    while (file && !found && fgets(value, VALUE_SIZE, file))
        found = strncmp(value, variable, length) == 0 && value[length] == '=';
    if (file)
        fclose(file);
    if (found) {
        value[strcspn(value, "\r\n")] = '\0';
        memmove(value, value + length + 1, strlen(value) - length);
    }
    return found && *value;
}

/* The user's choice, wherever NCCL would find it, or NULL. A variable of ours would override what
 * its files say. */
static const char *nccl_setting(const char *variable, char value[VALUE_SIZE])
{
    const char *set = getenv(variable), *named_file = getenv("NCCL_CONF_FILE");
    char path[PATH_MAX] = "";

    if (set && *set)
        return set;
    const struct passwd *user = named_file && *named_file ? NULL : getpwuid(getuid());
    if (user)
        path_format(path, "%s/.nccl.conf", user->pw_dir);
    else if (named_file)
        path_format(path, "%s", named_file);
    return find_in_file(path, variable, value) || find_in_file("/etc/nccl.conf", variable, value)
               ? value
               : NULL;
}

/* What NCCL loads if the variable is not set. */
static bool find_default_plugin(char path[PATH_MAX])
{
    for (const char *folder = getenv("LD_LIBRARY_PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");

        if (path_format(path, "%.*s/libnccl-profiler.so", length, folder) &&
            access(path, R_OK) == 0)
            return true;
        folder += length + (folder[length] != '\0');
    }
    return false;
}

bool offer_nccl_plugin(const struct launcher *launcher)
{
    char path[PATH_MAX], value[VALUE_SIZE];
    const char *chosen = nccl_setting(NCCL_PLUGIN_VARIABLE, value);

    if (!chosen)
        chosen = find_default_plugin(path) ? path : NULL;
    if (chosen && strcmp(chosen, "rankweave") != 0 && !text_ends_with(chosen, PLUGIN_FILE)) {
        if (launcher->rank <= 0)
            notice("NCCL is not traced: it takes one profiler plugin, and that is '%.200s'. To "
                   "use ours, set " NCCL_PLUGIN_VARIABLE "=rankweave",
                   chosen);
        return true;
    }
    if (find_library(PLUGIN_FILE, path))
        return setenv(NCCL_PLUGIN_VARIABLE, path, 1) == 0;
    notice("--gpu needs " PLUGIN_FILE ", but this rankweave was built with "
           "RANKWEAVE_WITH_NCCL=OFF, or moved away from its libraries");
    return false;
}
