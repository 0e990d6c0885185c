#include "analysis/gpu/operations.h"

#include "base/hash.h"
#include "trace/model/names.h"

#include <string.h>

#define GLOO_PREFIX "gloo:"

/* The rest of the text, or NULL. */
static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static const char *text_argument(const struct details *details, const char *key)
{
    struct detail found;

    return details_find(details, key, &found) && found.type >= DETAIL_STRING ? found.text : "";
}

static enum operation_kind kind_named(const char *operation, enum operation_kind otherwise)
{
    const struct torch_operation *known = torch_operation_named(operation);

    switch (known ? known->kind : KIND_SPAN) {
    case KIND_SEND:
        return OPERATION_SEND;
    case KIND_RECEIVE:
        return OPERATION_RECEIVE;
    case KIND_ONE_TO_ALL:
    case KIND_ALL_TO_ONE:
        return OPERATION_ROOTED;
    default:
        return otherwise;
    }
}

static enum operation_kind kind_of_kernel(const char *name, const char *operation)
{
    /* All-to-alls share the kernel of messages, and only PyTorch's argument tells them apart. The
     * older ncclKernel_SendRecv dates from before that argument, so its lack says nothing there. */
    if ((!*operation || strcmp(operation, "coalesced") == 0) && strstr(name, "DevKernel_SendRecv"))
        return OPERATION_MESSAGES;
    if (strstr(name, "Kernel_Broadcast") || strstr(name, "Kernel_Reduce_"))
        return OPERATION_ROOTED;
    /* Serving engines mostly reduce with kernels of their own. */
    bool is_known = after(name, "nccl") || strstr(name, "cross_device_reduce") ||
                    strstr(name, "all_reduce_kernel");

    return kind_named(operation, is_known ? OPERATION_COLLECTIVE : OPERATION_UNKNOWN);
}

static int32_t rank_or_unknown(int64_t number)
{
    return number >= 0 && number < RANK_LIMIT ? (int32_t)number : UNKNOWN;
}

struct operation_facts operation_of_kernel(const char *name, const struct details *details)
{
    const char *group = text_argument(details, "Process Group Name");
    enum operation_kind kind = kind_of_kernel(name, text_argument(details, "Collective name"));
    uint64_t group_hash =
        hash_add_text(hash_add_text(0, group), text_argument(details, "Process Group Ranks"));

    return (struct operation_facts){
        .series = hash_add_text(group_hash, operation_is_message(kind) ? "" : name),
        .sequence = MAX(details_integer(details, "Seq", UNKNOWN), UNKNOWN),
        .peer = rank_or_unknown(
            details_integer(details, kind == OPERATION_SEND ? "Dst Rank" : "Src Rank", UNKNOWN)),
        .kind = (uint8_t)kind,
        .has_named_group = *group};
}

bool is_gloo_operation(const char *name)
{
    return after(name, GLOO_PREFIX);
}

/* Its group is not named, but the sizes of the tensors mostly tell the groups apart. */
struct operation_facts operation_of_gloo(const char *name, const struct details *details)
{
    enum operation_kind kind = kind_named(name + strlen(GLOO_PREFIX), OPERATION_COLLECTIVE);
    bool has_equal_sizes = strcmp(name, GLOO_PREFIX "all_reduce") == 0;

    return (struct operation_facts){
        .series = hash_add_text(hash_add_text(0, operation_is_message(kind) ? GLOO_PREFIX : name),
                                has_equal_sizes ? text_argument(details, "Input Dims") : ""),
        .sequence = UNKNOWN,
        .peer = UNKNOWN,
        .kind = (uint8_t)kind,
        .is_on_cpu = true};
}

bool is_communicating_operator(const char *name)
{
    return after(name, "c10d::");
}

int32_t peer_of_operator(const char *name, const struct details *details)
{
    /* The tensors and the group come first. */
    const char *peer = after(text_argument(details, "Concrete Inputs"), "[\"\",\"\",\"");

    if (!peer || *peer < '0' || *peer > '9' ||
        (strcmp(name, "c10d::send") != 0 && strcmp(name, "c10d::recv_") != 0))
        return UNKNOWN;
    return rank_or_unknown(strtoll(peer, NULL, 10));
}
