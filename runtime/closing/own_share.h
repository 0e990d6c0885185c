/* A member's own ranks as a run, opened from the excerpt that the pipeline has written of them. */
#ifndef RANKWEAVE_CLOSING_OWN_SHARE_H
#define RANKWEAVE_CLOSING_OWN_SHARE_H

#include "analysis/timelines/run.h"
#include "trace/formats/formats.h"
#include "trace/pipeline/pipeline.h"

/* A zeroed one is empty. */
struct own_share {
    reader_list readers;
    void *format_state;
};

/* False if the excerpt was not written, or memory runs out. */
MUST_CHECK bool own_share_open(struct own_share *share, const struct excerpt *excerpt);
void own_share_close(struct own_share *share);

#endif
