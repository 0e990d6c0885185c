/* How each framework numbers its ranks.
 *
 * The rules run twice: when the spec is parsed, and again when the world size is known. In the
 * first run a derived dp is 0, and so is every product that contains it. Since any size divides 0,
 * the checks that depend on the world size then pass by themselves. */
#include "trace/labels/layout_rules.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    TP = 1u << LAYOUT_TP,
    CP = 1u << LAYOUT_CP,
    DP = 1u << LAYOUT_DP,
    PP = 1u << LAYOUT_PP,
    EP = 1u << LAYOUT_EP,
    ETP = 1u << LAYOUT_ETP,
    MOE_DP = 1u << LAYOUT_MOE_DP,
    DP_SHARD = 1u << LAYOUT_DP_SHARD,
    DP_REPLICATE = 1u << LAYOUT_DP_REPLICATE,
    ORDER = 1u << LAYOUT_ORDER,

    DENSE_AXES = TP | CP | DP | PP,
    STAGE_AXES = TP | CP | DP,
    ALL_AXES = DENSE_AXES | EP
};

const char *const layout_key_names[LAYOUT_KEY_COUNT] = {
    [LAYOUT_TP] = "tp",
    [LAYOUT_CP] = "cp",
    [LAYOUT_DP] = "dp",
    [LAYOUT_PP] = "pp",
    [LAYOUT_EP] = "ep",
    [LAYOUT_ETP] = "etp",
    [LAYOUT_MOE_DP] = "moe_dp",
    [LAYOUT_DP_SHARD] = "dp_shard",
    [LAYOUT_DP_REPLICATE] = "dp_replicate",
    [LAYOUT_ORDER] = "order",
};

bool layout_refuse(struct layout_error *error, const char *format, ...)
{
    if (error->length >= error->size)
        return false;
    va_list arguments;
    va_start(arguments, format);
    int added =
        vsnprintf(error->text + error->length, error->size - error->length, format, arguments);
    va_end(arguments);
    if (added > 0)
        error->length += (size_t)added;
    return false;
}

/* Arithmetic on sets of keys */

static bool any_given(const struct layout *layout, unsigned keys)
{
    for (enum layout_key key = 0; key < LAYOUT_KEY_COUNT; key++) {
        if ((keys & (1u << key)) && layout->given[key])
            return true;
    }
    return false;
}

static int32_t given_or_1(const struct layout *layout, enum layout_key key)
{
    return layout->given[key] ? layout->given[key] : 1;
}

static int32_t size_of(const struct layout *layout, enum layout_key key)
{
    return key <= LAYOUT_EP ? layout->axes[key].size : given_or_1(layout, key);
}

/* Stops growing once it is beyond any world size. */
static int64_t product(const struct layout *layout, unsigned keys)
{
    int64_t result = 1;
    for (enum layout_key key = 0; key < LAYOUT_KEY_COUNT; key++) {
        if ((keys & (1u << key)) && result <= INT32_MAX)
            result *= size_of(layout, key);
    }
    return result;
}

/* Writes "tp=2 x dp=3 is 6 ranks", leaving out sizes of 1 that the user did not write. */
static void show_product(const struct layout *layout, unsigned keys, struct layout_error *error)
{
    const char *separator = "";
    for (enum layout_key key = 0; key < LAYOUT_KEY_COUNT; key++) {
        if ((keys & (1u << key)) && (layout->given[key] || size_of(layout, key) > 1)) {
            layout_refuse(error, "%s%s=%" PRId32, separator, layout_key_names[key],
                          size_of(layout, key));
            separator = " x ";
        }
    }
    if (!*separator)
        layout_refuse(error, "%s=1", layout_key_names[__builtin_ctz(keys)]);

    int64_t ranks = product(layout, keys);
    if (ranks > INT32_MAX)
        layout_refuse(error, " is more than %" PRId32 " ranks", INT32_MAX);
    else
        layout_refuse(error, " is %" PRId64 " rank%s", ranks, ranks == 1 ? "" : "s");
}

static bool require_divides(const struct layout *layout, unsigned part, unsigned whole,
                            const char *whole_name, struct layout_error *error)
{
    if (product(layout, whole) % product(layout, part) == 0)
        return true;
    show_product(layout, part, error);
    layout_refuse(error, ", which does not divide %s: ", whole_name);
    show_product(layout, whole, error);
    return false;
}

/* The stride of `axis` in a grid of these sizes, laid out in the layout's order. */
static int32_t stride_in(const struct layout *layout, const int32_t sizes[AXIS_COUNT],
                         enum layout_key axis)
{
    int32_t stride = 1;
    for (int i = 0; i < layout->order_length && layout->order[i] != axis; i++)
        stride *= sizes[layout->order[i]];
    return stride;
}

static void arrange_dense_grid(struct layout *layout)
{
    int32_t sizes[AXIS_COUNT];
    for (enum layout_key axis = 0; axis <= LAYOUT_EP; axis++)
        sizes[axis] = axis == LAYOUT_EP ? 1 : size_of(layout, axis);
    for (enum layout_key axis = 0; axis < LAYOUT_EP; axis++)
        layout->axes[axis].stride = stride_in(layout, sizes, axis);
    layout->axes[AXIS_EP].stride = 1;
}

/* The frameworks */

/* Training frameworks usually take experts from dp. Where they cannot, an expert group is a run
 * of neighbours, as in serving engines. */
static bool arrange_plain(struct layout *layout, struct layout_error *error)
{
    if (!require_divides(layout, EP, STAGE_AXES, "a pipeline stage", error))
        return false;
    arrange_dense_grid(layout);
    if (size_of(layout, LAYOUT_DP) % size_of(layout, LAYOUT_EP) == 0) {
        const int32_t stage[AXIS_COUNT] = {
            [AXIS_TP] = size_of(layout, LAYOUT_TP),
            [AXIS_CP] = size_of(layout, LAYOUT_CP),
            [AXIS_DP] = size_of(layout, LAYOUT_DP),
            [AXIS_PP] = 1,
            [AXIS_EP] = 1,
        };
        layout->axes[AXIS_EP].stride = stride_in(layout, stage, LAYOUT_DP);
    }
    return true;
}

static bool require_in_order(const struct layout *layout, enum layout_key axis, int32_t size,
                             struct layout_error *error)
{
    for (int i = 0; i < layout->order_length; i++) {
        if (layout->order[i] == axis)
            return true;
    }
    return size <= 1 || layout_refuse(error, "order leaves out %s, whose size is %" PRId32,
                                      layout_key_names[axis], size);
}

/* The order is applied a second time, to a grid of (etp, ep, expert dp, pp). */
static bool arrange_megatron(struct layout *layout, struct layout_error *error)
{
    for (enum layout_key axis = 0; axis <= LAYOUT_EP; axis++) {
        if (!require_in_order(layout, axis, size_of(layout, axis), error))
            return false;
    }
    arrange_dense_grid(layout);
    if (!any_given(layout, EP | ETP))
        return true;

    unsigned expert_tp = layout->given[LAYOUT_ETP] ? ETP : TP;
    if (product(layout, expert_tp | EP | PP) > INT32_MAX) {
        show_product(layout, expert_tp | EP | PP, error);
        return false;
    }
    if (!require_divides(layout, expert_tp | EP, STAGE_AXES, "a pipeline stage", error))
        return false;
    int32_t sizes[AXIS_COUNT] = {
        [AXIS_TP] = (int32_t)product(layout, expert_tp),
        [AXIS_CP] = 1,
        [AXIS_DP] = (int32_t)(product(layout, STAGE_AXES) / product(layout, expert_tp | EP)),
        [AXIS_PP] = size_of(layout, LAYOUT_PP),
        [AXIS_EP] = size_of(layout, LAYOUT_EP),
    };
    if (!require_in_order(layout, LAYOUT_TP, sizes[AXIS_TP], error) ||
        !require_in_order(layout, LAYOUT_DP, sizes[AXIS_DP], error))
        return false;

    int32_t pp_stride = stride_in(layout, sizes, LAYOUT_PP);
    if (sizes[AXIS_PP] > 1 && pp_stride != layout->axes[AXIS_PP].stride)
        return layout_refuse(error,
                             "this order gives dense and expert layers different pipelines: the "
                             "stride of pp is %" PRId32 " for one and %" PRId32 " for the other",
                             layout->axes[AXIS_PP].stride, pp_stride);
    sizes[AXIS_PP] = 1; /* ep is counted within a stage */
    layout->axes[AXIS_EP].stride = stride_in(layout, sizes, LAYOUT_EP);
    return true;
}

/* Megatron's grids, with no cp and with etp equal to tp. */
static bool arrange_deepspeed(struct layout *layout, struct layout_error *error)
{
    return require_divides(layout, EP, DP, "a data-parallel group", error) &&
           arrange_megatron(layout, error);
}

static bool arrange_vllm(struct layout *layout, struct layout_error *error)
{
    arrange_dense_grid(layout);
    if (!layout->given[LAYOUT_EP])
        return true;
    int64_t stage = product(layout, STAGE_AXES);
    if (stage == 0)
        return require_divides(layout, TP | CP, EP, "an expert group", error);
    if (stage == size_of(layout, LAYOUT_EP))
        return true;
    layout_refuse(error, "ep=%" PRId32 ", but in vllm ep spans a whole pipeline stage: ",
                  size_of(layout, LAYOUT_EP));
    show_product(layout, STAGE_AXES, error);
    return false;
}

/* Attention splits a tp group into (the rest, cp, dp), and MoE into (the rest, ep, moe_dp). */
static bool arrange_sglang(struct layout *layout, struct layout_error *error)
{
    if (!require_divides(layout, CP | DP, TP, "a tensor-parallel group", error) ||
        !require_divides(layout, EP | MOE_DP, TP, "a tensor-parallel group", error))
        return false;
    int32_t tp = size_of(layout, LAYOUT_TP);
    layout->axes[AXIS_TP].stride = 1;
    layout->axes[AXIS_CP].stride = tp / (int32_t)product(layout, CP | DP);
    layout->axes[AXIS_DP].stride = tp / size_of(layout, LAYOUT_DP);
    layout->axes[AXIS_PP].stride = tp;
    layout->axes[AXIS_EP].stride = tp / (int32_t)product(layout, EP | MOE_DP);
    return true;
}

/* dp is the data-loading rank: dp_shard and dp_replicate together. Experts stay in a replica. */
static bool arrange_torchtitan(struct layout *layout, struct layout_error *error)
{
    int32_t dp = size_of(layout, LAYOUT_DP);
    if (layout->given[LAYOUT_DP_SHARD] && product(layout, DP_SHARD | DP_REPLICATE) != dp) {
        show_product(layout, DP_SHARD | DP_REPLICATE, error);
        return layout_refuse(error, ", but dp=%" PRId32, dp);
    }
    arrange_dense_grid(layout);
    return require_divides(layout, DP_REPLICATE, DP, "a data-parallel group", error) &&
           require_divides(layout, EP | DP_REPLICATE, STAGE_AXES, "a pipeline stage", error);
}

const struct layout_rules layout_rules[LAYOUT_FRAMEWORK_COUNT] = {
    [LAYOUT_PLAIN] = {"a plain list", ALL_AXES, "", arrange_plain},
    [LAYOUT_MEGATRON] = {"megatron", ALL_AXES | ETP | ORDER, "tp-cp-ep-dp-pp", arrange_megatron},
    [LAYOUT_DEEPSPEED] = {"deepspeed", TP | DP | PP | EP | ORDER, "tp-ep-dp-pp", arrange_deepspeed},
    [LAYOUT_VLLM] = {"vllm", ALL_AXES, "tp-cp-pp-dp", arrange_vllm},
    [LAYOUT_SGLANG] = {"sglang", ALL_AXES | MOE_DP, "tp-pp", arrange_sglang},
    [LAYOUT_TORCHTITAN] = {"torchtitan", ALL_AXES | DP_SHARD | DP_REPLICATE, "tp-cp-dp-pp",
                           arrange_torchtitan},
};

/* Fitting a world */

/* The keys whose product is the world size, or divides it if dp is derived. */
static unsigned world_factors(const struct layout *layout)
{
    if (layout->framework == LAYOUT_SGLANG)
        return TP | PP;
    if (layout->given[LAYOUT_DP])
        return DENSE_AXES;
    return TP | CP | PP | DP_SHARD | DP_REPLICATE;
}

static bool derives_dp(const struct layout *layout)
{
    /* A list of only ep fits any multiple of ep, as if an unseen dp spanned the world. */
    if (layout->framework == LAYOUT_PLAIN)
        return !any_given(layout, DENSE_AXES);
    return layout->framework != LAYOUT_SGLANG && !any_given(layout, DP | DP_SHARD);
}

static bool check_world(const struct layout *layout, int32_t world_size, struct layout_error *error)
{
    unsigned factors = world_factors(layout);
    int64_t ranks = product(layout, factors);
    if (ranks > INT32_MAX) {
        show_product(layout, factors, error);
        return false;
    }
    if (world_size == 0)
        return true;

    if (derives_dp(layout)) {
        if (layout->framework == LAYOUT_PLAIN)
            factors = EP;
        if (world_size % product(layout, factors) == 0)
            return true;
        show_product(layout, factors, error);
        return layout_refuse(error, ", which does not divide the job's %" PRId32, world_size);
    }
    if (ranks == world_size)
        return true;
    show_product(layout, factors, error);
    layout_refuse(error, ", but the job has %" PRId32, world_size);
    if (layout->framework == LAYOUT_SGLANG && any_given(layout, CP | DP | EP))
        layout_refuse(error, " (in sglang, cp, dp and ep subdivide tp)");
    else if (ranks * size_of(layout, LAYOUT_EP) == world_size)
        layout_refuse(error, " (ep re-divides ranks and adds none)");
    return false;
}

/* A world size of 0 is not known yet. */
static bool apply_rules(struct layout *layout, int32_t world_size, struct layout_error *error)
{
    for (enum layout_key axis = 0; axis <= LAYOUT_EP; axis++) {
        layout->axes[axis] = (struct layout_axis){.size = given_or_1(layout, axis),
                                                  .shown = layout->given[axis] != 0};
    }
    if (!check_world(layout, world_size, error))
        return false;

    struct layout_axis *dp = &layout->axes[AXIS_DP];
    if (derives_dp(layout))
        dp->size = world_size / (int32_t)product(layout, TP | CP | PP);
    else if (!layout->given[LAYOUT_DP])
        dp->size = (int32_t)product(layout, DP_SHARD | DP_REPLICATE);
    if (layout->framework != LAYOUT_PLAIN)
        dp->shown = dp->size > 1 || any_given(layout, DP | DP_SHARD | DP_REPLICATE);

    layout->world_size = world_size;
    return layout_rules[layout->framework].arrange(layout, error);
}

bool layout_check_sizes(const struct layout *layout, struct layout_error *error)
{
    struct layout trial = *layout;
    return apply_rules(&trial, 0, error);
}

bool layout_fit(struct layout *layout, int32_t world_size, char *error, size_t error_size)
{
    struct layout_error message = {.text = error, .size = error_size};
    if (world_size < 1)
        return layout_refuse(&message, "a job cannot have %" PRId32 " ranks", world_size);
    struct layout fitted = *layout;
    if (!apply_rules(&fitted, world_size, &message))
        return false;
    *layout = fitted;
    return true;
}

/* The rank with its pp digit taken out. */
static int32_t rank_in_stage(const struct layout *layout, int32_t rank)
{
    const struct layout_axis *pp = &layout->axes[AXIS_PP];
    return rank / pp->stride / pp->size * pp->stride + rank % pp->stride;
}

struct label layout_label(const struct layout *layout, int32_t rank)
{
    struct label label = label_none();
    if (rank < 0 || rank >= layout->world_size)
        return label;
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        const struct layout_axis *along = &layout->axes[axis];
        int32_t index = axis == AXIS_EP ? rank_in_stage(layout, rank) : rank;
        if (along->shown)
            label.coordinate[axis] = index / along->stride % along->size;
    }
    return label;
}
