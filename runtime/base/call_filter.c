#include "base/call_filter.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const class_names[CLASS_COUNT] = {
    [CLASS_P2P] = "p2p",     [CLASS_WAIT] = "wait",
    [CLASS_POLL] = "poll",   [CLASS_COLLECTIVE] = "collective",
    [CLASS_COMM] = "comm",   [CLASS_RMA] = "rma",
    [CLASS_IO] = "io",       [CLASS_TYPE] = "type",
    [CLASS_OTHER] = "other",
};

bool call_filter_next_item(const char **list, char item[FILTER_ITEM_SIZE])
{
    const char *start = *list + strspn(*list, ", \t");
    size_t length = strcspn(start, ", \t");

    snprintf(item, FILTER_ITEM_SIZE, "%.*s", (int)length, start);
    *list = start + length;
    return length;
}

static bool is_class(const char *item)
{
    for (int class = 0; class < CLASS_COUNT; class ++)
        if (strcasecmp(item, class_names[class]) == 0)
            return true;
    return false;
}

bool call_filter_is_valid(const char *list, char *error, size_t error_size)
{
    char item[FILTER_ITEM_SIZE];

    while (call_filter_next_item(&list, item)) {
        if (strncasecmp(item, "MPI_", 4) != 0 && strncasecmp(item, "MPIX_", 5) != 0 &&
            !is_class(item)) {
            snprintf(error, error_size,
                     "'%.60s' is neither a function, such as MPI_Send, nor one of the classes p2p, "
                     "wait, poll, collective, comm, rma, io, type and other",
                     item);
            return false;
        }
    }
    return true;
}

bool call_filter_matches(const char *list, const char *function, enum call_class class)
{
    char item[FILTER_ITEM_SIZE];

    while (call_filter_next_item(&list, item))
        if (strcasecmp(item, class_names[class]) == 0 || fnmatch(item, function, FNM_CASEFOLD) == 0)
            return true;
    return false;
}
