/* Converts between OTF2 archives and the event model. Archives are not in the table of formats,
 * since no job reads or writes one, and must not load libotf2. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_CONVERSION_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_CONVERSION_H

#include "base/notice.h"
#include "trace/model/reader.h"

/* Why this build cannot convert, or NULL. */
extern const char *const otf2_problem;

/* Calls `take` with a reader for each rank, in order, whose messages are not matched yet. That
 * happens in a child process, so only what it writes into files comes back. `keeps_times` forbids
 * to align clocks that prove wrong. */
MUST_CHECK bool otf2_import(const char *anchor, bool keeps_times,
                            bool (*take)(struct reader **readers, size_t count, void *context),
                            void *context, char error[ERROR_SIZE]);

/* Takes the final readers of one run, in order. `size` is that of all the archive's files. */
MUST_CHECK bool otf2_export(const char *anchor, struct reader *const *readers, size_t count,
                            uint64_t *size, char error[ERROR_SIZE]);

#endif
