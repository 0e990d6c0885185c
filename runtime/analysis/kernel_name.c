#include "analysis/kernel_name.h"

#include <stdio.h>
#include <string.h>

enum {
    SHORT_NAME_SIZE = 64
};

struct text short_kernel_name(const char *name)
{
    struct text result;
    int length = SHORT_NAME_SIZE - (int)strlen("...");

    if (strlen(name) > SHORT_NAME_SIZE && !strncmp(name, "void ", strlen("void ")))
        name += strlen("void ");
    if (strlen(name) <= SHORT_NAME_SIZE) {
        snprintf(result.text, sizeof result.text, "%s", name);
        return result;
    }
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    snprintf(result.text, sizeof result.text, "%.*s...", length, name);
    return result;
}
