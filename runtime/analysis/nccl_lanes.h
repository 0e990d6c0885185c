/* Timelines of what ranks do on their GPUs. A rank has one lane, whose calls are its NCCL
 * operations, and whose regions between them are the spans that were open meanwhile. */
#ifndef RANKWEAVE_ANALYSIS_NCCL_LANES_H
#define RANKWEAVE_ANALYSIS_NCCL_LANES_H

#include "analysis/timelines.h"

enum nccl_part {
    PART_OF_ALL_TO_ALL,
    PART_OF_ONE_TO_ALL,
    PART_OF_ALL_TO_ONE,
    PART_SENDER,
    PART_RECEIVER
};

/* One rank's part in a collective or a message. */
struct nccl_arrival {
    uint64_t key; /* the same for all who take part */
    int64_t end_ns;
    uint32_t segment; /* in which it begins */
    uint32_t comm;    /* as the process numbers them */
    enum nccl_part part;
    bool is_root;
};

typedef ARRAY(struct nccl_arrival) nccl_arrivals;

/* Adds to the arrivals, and atomically to the count of operations with no GPU time. False when
 * memory runs out. */
bool nccl_read_lane(struct timelines *timelines, size_t rank_index, nccl_arrivals *arrivals,
                    size_t *untimed);

#endif
