/* Finds the name that a mistyped one was meant to be. */
#ifndef RANKWEAVE_BASE_SPELLING_H
#define RANKWEAVE_BASE_SPELLING_H

#include <stddef.h>

/* Set the first two fields and zero the rest; then offer it every known name. */
struct suggestion {
    const char *typed;
    size_t length;
    const char *best; /* NULL while no name is close */
    size_t distance;
};

/* A name is close if it is a few slips away, or if one of the two starts with the other. */
void suggestion_consider(struct suggestion *suggestion, const char *known);

#endif
