#include "analysis/gpu/kernel_name.h"

#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

enum {
    SHORT_NAME_SIZE = 64
};

struct text short_kernel_name(const char *name)
{
    struct text result;

    if (strlen(name) > SHORT_NAME_SIZE && !strncmp(name, "void ", strlen("void ")))
        name += strlen("void ");
    if (strlen(name) <= SHORT_NAME_SIZE) {
        snprintf(result.text, sizeof result.text, "%s", name);
        return result;
    }
    int length = (int)utf8_cut(name, SHORT_NAME_SIZE - strlen("..."));

    snprintf(result.text, sizeof result.text, "%.*s...", length, name);
    return result;
}
