#include "base/proc_status.h"

#include "base/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As proc(5) counts them. */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_THREADS = 20,
    FIELD_START = 22,
    FIELD_RESIDENT_PAGES = 24,
    FIELD_CPU = 39
};

enum {
    TEXT_SIZE = 1024
};

/* The name may itself hold spaces and parentheses. False if the text ends too soon. */
static bool parse(const char *text, struct proc_status *status)
{
    const char *name = strchr(text, '('), *at = strrchr(text, ')');

    if (!name || !at || at < name)
        return false;
    *status = (struct proc_status){0};
    snprintf(status->name, sizeof status->name, "%.*s", (int)(at - name - 1), name + 1);
    for (int field = FIELD_STATE; field <= FIELD_CPU && (at = strchr(at + 1, ' ')); field++) {
        if (field == FIELD_STATE)
            status->state = at[1];
        else if (field == FIELD_PARENT)
            status->parent = strtol(at, NULL, 10);
        else if (field == FIELD_THREADS)
            status->thread_count = strtoul(at, NULL, 10);
        else if (field == FIELD_START)
            status->start_ticks = strtoull(at, NULL, 10);
        else if (field == FIELD_RESIDENT_PAGES)
            status->resident_bytes = strtoll(at, NULL, 10) * getpagesize();
        else if (field == FIELD_CPU)
            status->cpu = (uint32_t)strtoul(at, NULL, 10);
    }
    return at;
}

bool proc_status_read(int fd, struct proc_status *status)
{
    char text[TEXT_SIZE];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);

    text[MAX(size, 0)] = '\0';
    return parse(text, status);
}

struct proc_status proc_status_of(long pid)
{
    struct proc_status status = {0};
    char path[64], text[TEXT_SIZE];

    snprintf(path, sizeof path, "/proc/%ld/stat", pid);
    file_read_text(path, text, sizeof text);
    parse(text, &status);
    return status;
}
