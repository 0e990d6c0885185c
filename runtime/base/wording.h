/* Numbers as people read them. */
#ifndef RANKWEAVE_BASE_WORDING_H
#define RANKWEAVE_BASE_WORDING_H

#include <stddef.h>
#include <stdint.h>

/* Returned by value, so that several can be arguments of one printf. */
struct text {
    char text[160];
};

/* "1,234" */
struct text grouped(uint64_t count);

/* "1,234 events" */
struct text counted(uint64_t count, const char *noun);

/* "1.2 ms" */
struct text duration(uint64_t ns);

/* "1.2 MB" */
struct text byte_size(uint64_t bytes);

/* "rank 2", or "ranks 0-3, 7". The ranks are in order; a long list ends in "...". */
struct text ranks_named(const int32_t *ranks, size_t count);

#endif
