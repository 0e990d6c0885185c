#include "trace/labels/label.h"

#include "support/check.h"

#include <stdlib.h>

enum {
    NONE = LABEL_UNKNOWN
};

static struct label label_of(int32_t tp, int32_t cp, int32_t dp, int32_t pp, int32_t ep)
{
    return (struct label){{tp, cp, dp, pp, ep}};
}

static const char *text_of(struct label label, struct label largest)
{
    static char text[LABEL_TEXT_SIZE];
    label_format(&label, &largest, text);
    return text;
}

static int32_t index_of(struct label label, struct label largest, int32_t rank, int32_t world_size)
{
    return label_sort_index(&label, &largest, rank, world_size);
}

static void test_group_names(void)
{
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        CHECK_EQ(axis_of_group_name(axis_name(axis)), axis);
    CHECK_STR(axis_name(AXIS_CP), "cp");
    CHECK_EQ(axis_of_group_name("TP"), AXIS_TP);
    CHECK_EQ(axis_of_group_name("DATA_PARALLEL_GROUP:12"), AXIS_DP);
    CHECK_EQ(axis_of_group_name("mesh_cp:3"), AXIS_CP);
    CHECK_EQ(axis_of_group_name("mesh_dp_shard:3"), AXIS_COUNT);
    CHECK_EQ(axis_of_group_name("Ep"), AXIS_EP);
    CHECK_EQ(axis_of_group_name("TENSOR_MODEL_PARALLEL_GROUP"), AXIS_TP);
    CHECK_EQ(axis_of_group_name("CONTEXT_PARALLEL_GROUP"), AXIS_CP);
    CHECK_EQ(axis_of_group_name("DATA_PARALLEL_GROUP"), AXIS_DP);
    CHECK_EQ(axis_of_group_name("PIPELINE_MODEL_PARALLEL_GROUP"), AXIS_PP);
    CHECK_EQ(axis_of_group_name("EXPERT_MODEL_PARALLEL_GROUP"), AXIS_EP);

    static const char *const others[] = {"DATA_PARALLEL_GROUP_WITH_CP",
                                         "EXPERT_DATA_PARALLEL_GROUP",
                                         "EXPERT_TENSOR_PARALLEL_GROUP",
                                         "MODEL_PARALLEL_GROUP",
                                         "MPI_COMM_WORLD",
                                         "default_pg",
                                         "undefined",
                                         "dcp",
                                         "tp0",
                                         "t",
                                         "",
                                         NULL};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        CHECK_EQ(axis_of_group_name(others[i]), AXIS_COUNT);
}

static void test_text(void)
{
    CHECK_STR(text_of(label_none(), label_none()), "");
    CHECK_STR(text_of(label_of(1, NONE, 0, 1, 0), label_of(1, NONE, 1, 1, 1)),
              "[TP01-DP00-PP01-EP00]");
    CHECK_STR(text_of(label_of(NONE, NONE, NONE, NONE, 3), label_of(7, 7, 7, 7, 7)), "[EP03]");
    CHECK_STR(text_of(label_of(1, 2, 3, NONE, NONE), label_of(99, 100, 1000, NONE, NONE)),
              "[TP01-CP002-DP0003]");
    struct label widest = label_of(INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX);
    CHECK_STR(text_of(widest, widest),
              "[TP2147483647-CP2147483647-DP2147483647-PP2147483647-EP2147483647]");
}

static void test_sort_order(void)
{
    const struct label largest = label_of(1, 1, 1, 1, 1);
    int32_t previous = index_of(label_none(), largest, 31, 32);
    /* Ranks fall as labels rise, so only the labels can explain a rising index. */
    for (int32_t i = 0; i < 32; i++) {
        struct label label = label_of(i & 1, i >> 1 & 1, i >> 4 & 1, i >> 2 & 1, i >> 3 & 1);
        int32_t index = index_of(label, largest, 31 - i, 32);
        CHECK(index > previous);
        previous = index;
    }
    CHECK(index_of(largest, largest, 4, 32) < index_of(largest, largest, 5, 32));
    CHECK_EQ(index_of(label_none(), label_none(), 5, 8), 5);
    CHECK_EQ(index_of(label_none(), label_none(), INT32_MAX - 1, INT32_MAX), INT32_MAX - 1);
    CHECK(index_of(label_of(9, -9, 9, 9, 9), largest, -1, 0) >= 0);
}

static int32_t random_up_to(int32_t largest)
{
    return (int32_t)(random() % ((int64_t)largest + 1));
}

/* When 31 bits are too few, labels may tie but must never swap. */
static void test_sort_order_of_huge_jobs(void)
{
    static const enum axis precedence[] = {AXIS_DP, AXIS_EP, AXIS_PP, AXIS_CP, AXIS_TP};
    srandom(1);
    for (int trial = 0; trial < 20000; trial++) {
        struct label largest, low, high;
        int first_difference = random_up_to(AXIS_COUNT - 1);
        for (int i = 0; i < AXIS_COUNT; i++) {
            enum axis axis = precedence[i];
            int32_t top = largest.coordinate[axis] = INT32_MAX >> random_up_to(30);
            int32_t value = low.coordinate[axis] = random_up_to(top - 1);
            high.coordinate[axis] = i < first_difference    ? value
                                    : i == first_difference ? value + 1
                                                            : random_up_to(top);
        }
        int32_t low_index = index_of(low, largest, 999999, 1000000);
        if (!CHECK(low_index >= 0) || !CHECK(low_index <= index_of(high, largest, 0, 1000000)))
            return;
    }
}

int main(void)
{
    test_group_names();
    test_text();
    test_sort_order();
    test_sort_order_of_huge_jobs();
    return check_result();
}
