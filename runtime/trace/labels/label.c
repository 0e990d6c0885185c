#include "trace/labels/label.h"

#include "base/compiler.h"
#include "trace/model/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    const char *shown_as;
    const char *megatron_group;
} axes[AXIS_COUNT] = {
    [AXIS_TP] = {"tp", "TP", "TENSOR_MODEL_PARALLEL_GROUP"},
    [AXIS_CP] = {"cp", "CP", "CONTEXT_PARALLEL_GROUP"},
    [AXIS_DP] = {"dp", "DP", "DATA_PARALLEL_GROUP"},
    [AXIS_PP] = {"pp", "PP", "PIPELINE_MODEL_PARALLEL_GROUP"},
    [AXIS_EP] = {"ep", "EP", "EXPERT_MODEL_PARALLEL_GROUP"},
};

struct label label_none(void)
{
    struct label label;
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        label.coordinate[axis] = LABEL_UNKNOWN;
    return label;
}

struct label label_stored_in(const struct process *process)
{
    struct label label;

    for (int axis = 0; axis < AXIS_COUNT; axis++)
        label.coordinate[axis] =
            (int32_t)MAX(MIN(process->outcome.coordinates[axis], RANK_LIMIT), LABEL_UNKNOWN);
    return label;
}

const char *axis_name(enum axis axis)
{
    return axis < AXIS_COUNT ? axes[axis].name : "?";
}

enum axis axis_of_group_name(const char *given)
{
    static const char mesh[] = "mesh_";
    char name[64];

    if (!given)
        return AXIS_COUNT;
    /* PyTorch gives NCCL "DESCRIPTION:NAME", and describes a device mesh's groups by dimension. */
    if (strchr(given, ':') && strncmp(given, mesh, strlen(mesh)) == 0)
        given += strlen(mesh);
    snprintf(name, sizeof name, "%.*s", (int)MIN(strcspn(given, ":"), sizeof name), given);
    /* Whole strings only: DATA_PARALLEL_GROUP is also part of the names of other groups. */
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        if (strcasecmp(name, axes[axis].name) == 0 || strcmp(name, axes[axis].megatron_group) == 0)
            return axis;
    }
    return AXIS_COUNT;
}

static int coordinate_width(int32_t largest)
{
    int width = 2;
    for (; largest >= 100; largest /= 10)
        width++;
    return width;
}

_Static_assert(LABEL_TEXT_SIZE >= AXIS_COUNT * (sizeof "-TP2147483647" - 1) + sizeof "]",
               "the longest label must fit");

void label_format(const struct label *label, const struct label *largest,
                  char text[LABEL_TEXT_SIZE])
{
    size_t length = 0;
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        if (label->coordinate[axis] < 0)
            continue;
        length +=
            (size_t)snprintf(text + length, LABEL_TEXT_SIZE - length, "%c%s%0*" PRId32,
                             length == 0 ? '[' : '-', axes[axis].shown_as,
                             coordinate_width(largest->coordinate[axis]), label->coordinate[axis]);
    }
    if (length > 0)
        text[length++] = ']';
    text[length] = '\0';
}

/* A mixed-radix number, built from its most significant digit down. */
struct sort_key {
    int64_t value;
    int64_t room; /* how many values the remaining digits can still tell apart */
};

/* A digit that does not fit is scaled down. That makes ties, but never reverses an order. */
static void append_digit(struct sort_key *key, int64_t digit, int64_t radix)
{
    if (radix <= 1)
        return;
    /* Labels also come from files, so they may disagree with the stated range. */
    if (digit < 0)
        digit = 0;
    if (digit >= radix)
        digit = radix - 1;
    if (radix > key->room) {
        digit = digit * key->room / radix;
        radix = key->room;
    }
    key->value = key->value * radix + digit;
    key->room /= radix;
}

int32_t label_sort_index(const struct label *label, const struct label *largest, int32_t rank,
                         int32_t world_size)
{
    static const enum axis precedence[AXIS_COUNT] = {AXIS_DP, AXIS_EP, AXIS_PP, AXIS_CP, AXIS_TP};
    struct sort_key key = {.value = 0, .room = (int64_t)INT32_MAX + 1};
    for (int i = 0; i < AXIS_COUNT; i++) {
        /* Digit 0 stands for an unknown coordinate. */
        append_digit(&key, (int64_t)label->coordinate[precedence[i]] + 1,
                     (int64_t)largest->coordinate[precedence[i]] + 2);
    }
    append_digit(&key, rank, world_size);
    return (int32_t)key.value;
}
