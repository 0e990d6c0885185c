/* From a layout spec such as "megatron:tp=2,pp=2,ep=4" to each rank's label.
 * docs/labels.md describes the specs. Nothing here allocates. */
#ifndef RANKWEAVE_TRACE_LABELS_LAYOUT_H
#define RANKWEAVE_TRACE_LABELS_LAYOUT_H

#include "base/compiler.h"
#include "trace/labels/label.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum layout_framework {
    LAYOUT_PLAIN,
    LAYOUT_MEGATRON,
    LAYOUT_DEEPSPEED,
    LAYOUT_VLLM,
    LAYOUT_SGLANG,
    LAYOUT_TORCHTITAN,
    LAYOUT_FRAMEWORK_COUNT
};

/* An axis is its own key. */
enum layout_key {
    LAYOUT_TP = AXIS_TP,
    LAYOUT_CP = AXIS_CP,
    LAYOUT_DP = AXIS_DP,
    LAYOUT_PP = AXIS_PP,
    LAYOUT_EP = AXIS_EP,
    LAYOUT_ETP = AXIS_COUNT,
    LAYOUT_MOE_DP,
    LAYOUT_DP_SHARD,
    LAYOUT_DP_REPLICATE,
    LAYOUT_ORDER,
    LAYOUT_KEY_COUNT
};

/* A coordinate is (rank / stride) % size. For ep, the rank is counted within its pipeline stage. */
struct layout_axis {
    int32_t size;
    int32_t stride;
    bool shown;
};

/* A plain value that may be copied. Only the layout functions use its fields. */
struct layout {
    enum layout_framework framework;
    int32_t given[LAYOUT_KEY_COUNT];   /* 0 where the spec does not name the key */
    enum layout_key order[AXIS_COUNT]; /* fastest first */
    int order_length;

    int32_t world_size; /* 0 until fitted */
    struct layout_axis axes[AXIS_COUNT];
};

/* Checks the syntax and everything else that does not depend on the world size. On failure,
 * `error` holds the cause, with no prefix or newline; 256 bytes hold any message. */
MUST_CHECK bool layout_parse(const char *spec, struct layout *layout, char *error,
                             size_t error_size);

/* Fills in derived sizes. On failure, `error` shows the arithmetic and the layout is unchanged. */
MUST_CHECK bool layout_fit(struct layout *layout, int32_t world_size, char *error,
                           size_t error_size);

/* No axis is known before a successful fit, or for a rank outside the world. */
struct label layout_label(const struct layout *layout, int32_t rank);

#endif
