/* Records marks and ranges. Each takes attributes, payloads, both or neither. */
#ifndef RANKWEAVE_SOURCES_NVTX_ANNOTATIONS_H
#define RANKWEAVE_SOURCES_NVTX_ANNOTATIONS_H

#include "sources/nvtx/payloads.h"

#include <nvtx3/nvToolsExt.h>

struct nvtx_call {
    nvtxDomainHandle_t domain;
    const nvtxEventAttributes_t *attributes;
    const struct payload *payloads;
    size_t payload_count;
};

void annotate_mark(const struct nvtx_call *call);
/* These return the range's depth, from 0, or a negative number if there is no such range. */
int annotate_push(const struct nvtx_call *call);
int annotate_pop(const struct nvtx_call *call);
nvtxRangeId_t annotate_start(const struct nvtx_call *call);
void annotate_end(const struct nvtx_call *call, nvtxRangeId_t id);

#endif
