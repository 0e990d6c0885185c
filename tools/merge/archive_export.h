/* `merge -o NAME.otf2`. The pipeline cuts and labels the run into a temporary trace, and the
 * archive is made of that. */
#ifndef RANKWEAVE_MERGE_ARCHIVE_EXPORT_H
#define RANKWEAVE_MERGE_ARCHIVE_EXPORT_H

#include "input/inputs.h"
#include "trace/pipeline/pipeline.h"

/* Takes the place of run_offline(). */
MUST_CHECK bool export_archive(const struct inputs *inputs, struct pipeline_input request,
                               struct summary *summary);

#endif
