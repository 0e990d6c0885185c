/* An archive that appears under its name only when it is complete. It replaces nothing but an
 * earlier archive of ours. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_FILES_ARCHIVE_OUTPUT_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_FILES_ARCHIVE_OUTPUT_H

#include "base/notice.h"
#include "trace/formats/otf2/files/archive_files.h"

#include <stdint.h>

/* Until it is committed, the archive has this name in a hidden folder. */
#define DRAFT_ARCHIVE_NAME "new"

struct archive_output {
    struct archive_paths target;
    char draft_folder[PATH_MAX];
};

/* False, with the reason, if any of the archive's three names is taken by something else. */
MUST_CHECK bool archive_may_be_written(const char *anchor, char error[ERROR_SIZE]);

/* Creates any folders that are missing. */
MUST_CHECK bool archive_output_open(struct archive_output *output, const char *anchor,
                                    char error[ERROR_SIZE]);
/* `size` is that of all its files. A failure leaves an earlier archive as it was. */
MUST_CHECK bool archive_output_commit(struct archive_output *output, uint64_t *size,
                                      char error[ERROR_SIZE]);
/* Drops what is not committed, and what was replaced. */
void archive_output_close(struct archive_output *output);

#endif
