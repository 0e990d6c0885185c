/* An NCCL that is too old for our plugin never starts it, and says nothing. So we say it at the
 * exit, when the program has loaded all that it will. */
#include "base/launcher.h"
#include "base/nccl_version.h"
#include "base/notice.h"
#include "record/state.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As torchrun has, or a program that starts its own workers. It then speaks for them. */
static bool parent_has_nccl(void)
{
    char text[512];
    bool found = false;

    snprintf(text, sizeof text, "/proc/%d/maps", (int)getppid());
    FILE *maps = fopen(text, "re");
    while (maps && !found && fgets(text, sizeof text, maps))
        found = strstr(text, "/libnccl.so");
    if (maps)
        fclose(maps);
    return found;
}

__attribute__((destructor)) static void mention_old_nccl(void)
{
    const char *plugin = getenv(NCCL_PLUGIN_VARIABLE);
    int saved_errno = errno;
    int version = plugin && strstr(plugin, "rankweave") ? nccl_loaded_version() : 0;
    struct launcher launcher;

    if (!version || version >= NCCL_RELEASE(2, 27, 0) || session_identity()->is_child)
        return;
    launcher_detect(&launcher);
    if (launcher.rank <= 0 && !parent_has_nccl())
        notice("NCCL was not traced: the program has NCCL %d.%d.%d, and --gpu needs 2.27 or later",
               version / 10000, version / 100 % 100, version % 100);
    errno = saved_errno;
}
