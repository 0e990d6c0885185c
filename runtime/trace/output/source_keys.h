/* A bare array and a Perfetto trace have no top level. They keep the top-level keys of a merge's
 * sources in their description, as an object. */
#ifndef RANKWEAVE_TRACE_OUTPUT_SOURCE_KEYS_H
#define RANKWEAVE_TRACE_OUTPUT_SOURCE_KEYS_H

#define SOURCE_KEYS_MEMBER ",\"source_keys\":"

enum {
    SOURCE_KEYS_LIMIT = 32 << 20 /* leaves room for the rest in what a reader takes as one value */
};

#endif
