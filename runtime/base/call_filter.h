/* The lists of --include and --exclude: classes and MPI function names, with commas between them.
 * Case does not matter, and a name may hold '*', as in "collective,MPI_Comm_*". */
#ifndef RANKWEAVE_BASE_CALL_FILTER_H
#define RANKWEAVE_BASE_CALL_FILTER_H

#include <stdbool.h>
#include <stddef.h>

enum call_class {
    CLASS_P2P,
    CLASS_WAIT,
    CLASS_POLL,
    CLASS_COLLECTIVE,
    CLASS_COMM,
    CLASS_RMA,
    CLASS_IO,
    CLASS_TYPE,
    CLASS_OTHER,
    CLASS_COUNT
};

enum {
    FILTER_ITEM_SIZE = 128
};

/* Copies the next item out and moves `*list` past it. False at the end. */
bool call_filter_next_item(const char **list, char item[FILTER_ITEM_SIZE]);

/* Whether the function names exist is only known inside the job. */
bool call_filter_is_valid(const char *list, char *error, size_t error_size);

bool call_filter_matches(const char *list, const char *function, enum call_class class);

#endif
