/* Recognises a native trace, and opens all of its ranks. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_NATIVE_TRACE_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_NATIVE_TRACE_H

#include "base/compiler.h"
#include "base/notice.h"
#include "trace/import/import.h"

/* Looks at the first bytes of a file. */
bool native_is_trace(const char *start, size_t size);

/* The `open` and `close` of formats.h. */
MUST_CHECK bool native_trace_open(int fd, struct portion ranks, void **state, reader_list *readers,
                                  bool *is_cut_short, char error[ERROR_SIZE]);
void native_trace_close(void *state);

#endif
