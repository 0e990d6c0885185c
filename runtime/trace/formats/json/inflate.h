/* Decompresses gzip members, with zlib or ISA-L. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_INFLATE_H
#define RANKWEAVE_TRACE_FORMATS_JSON_INFLATE_H

#include "base/compiler.h"

#include <stddef.h>

struct inflater;

struct byte_range {
    unsigned char *at;
    size_t size; /* below 4 GB */
};

enum inflate_result {
    INFLATE_GOES_ON,
    INFLATE_MEMBER_ENDED, /* the next call starts another */
    INFLATE_DAMAGED,
    INFLATE_OUT_OF_MEMORY
};

/* NULL when memory runs out. */
MUST_CHECK struct inflater *inflater_new(void);
/* Shortens both ranges by what it has used of them. */
enum inflate_result inflater_run(struct inflater *inflater, struct byte_range *in,
                                 struct byte_range *out);
void inflater_free(struct inflater *inflater);

#endif
