#include "trace/labels/layout.h"

#include "support/check.h"

#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    ERROR_SIZE = 256,
    SPEC_SIZE = 200,
    LARGEST_WORLD = 256
};

/* Each axis holds one digit per rank, or NULL where the label must not show it. */
static const struct vector {
    const char *spec;
    int32_t world_size;
    const char *tp, *cp, *dp, *pp, *ep;
} vectors[] = {
    {"tp=2,dp=2,pp=2", 8, .tp = "01010101", .dp = "00110011", .pp = "00001111"},
    {"pp=2,cp=3,tp=1", 6, .tp = "000000", .cp = "001122", .pp = "010101"},
    {" TP = 2 ,\tDp=02 ", 4, .tp = "0101", .dp = "0011"},
    {"tp=2,dp=4,ep=2", 8, .tp = "01010101", .dp = "00112233", .ep = "00110011"},
    {"ep=2,pp=2,dp=4", 8, .dp = "00112233", .pp = "01010101", .ep = "00110011"},
    {"tp=2,pp=2,dp=2,ep=4", 8, .tp = "01010101", .dp = "00001111", .pp = "00110011",
     .ep = "01012323"},
    {"tp=4,ep=2", 4, .tp = "0123", .ep = "0101"},
    {"ep=4", 4, .ep = "0123"},
    {"ep=2", 6, .ep = "010101"},

    {"megatron:tp=2,pp=2,ep=4,etp=2", 16, .tp = "0101010101010101", .dp = "0011223300112233",
     .pp = "0000000011111111", .ep = "0011223300112233"},
    {"megatron:ep=4,pp=2,dp=4,tp=2", 16, .tp = "0101010101010101", .dp = "0011223300112233",
     .pp = "0000000011111111", .ep = "0011223300112233"},
    {"megatron:tp=2,cp=2,pp=2,ep=4,etp=1", 16, .tp = "0101010101010101", .cp = "0011001100110011",
     .dp = "0000111100001111", .pp = "0000000011111111", .ep = "0123012301230123"},
    {"megatron:tp=2,pp=3,order=tp-cp-ep-pp-dp", 12, .tp = "010101010101", .dp = "000000111111",
     .pp = "001122001122"},
    {"megatron:tp=2,pp=2,ep=2,etp=1,order=tp-cp-ep-pp-dp", 8, .tp = "01010101", .dp = "00001111",
     .pp = "00110011", .ep = "01010101"},
    {" Megatron : TP=2, Order = DP - TP", 4, .tp = "0011", .dp = "0101"},
    {"megatron:tp=2,pp=2", 4, .tp = "0101", .pp = "0011"},
    {"megatron:tp=2,dp=1", 2, .tp = "01", .dp = "00"},

    {"torchtitan:tp=2,cp=2,dp_shard=2,pp=2,ep=4", 16, .tp = "0101010101010101",
     .cp = "0011001100110011", .dp = "0000111100001111", .pp = "0000000011111111",
     .ep = "0123012301230123"},
    {"torchtitan:tp=2,dp_replicate=2,ep=4", 8, .tp = "01010101", .dp = "00112233",
     .ep = "01230123"},
    {"torchtitan:dp_shard=3,dp_replicate=2", 6, .dp = "012345"},
    {"torchtitan:tp=2,dp=2", 4, .tp = "0101", .dp = "0011"},

    {"deepspeed:pp=2,dp=3,tp=2", 12, .tp = "010101010101", .dp = "001122001122",
     .pp = "000000111111"},
    {"deepspeed:tp=2,ep=4", 16, .tp = "0101010101010101", .dp = "0011223344556677",
     .ep = "0011223300112233"},
    {"deepspeed:tp=2,ep=4,order=tp-dp-ep-pp", 16, .tp = "0101010101010101",
     .dp = "0011223344556677", .ep = "0000111122223333"},

    {"vllm:tp=2,pp=2,dp=2,ep=4", 8, .tp = "01010101", .dp = "00001111", .pp = "00110011",
     .ep = "01012323"},
    {"vllm:tp=2,pp=2", 8, .tp = "01010101", .dp = "00001111", .pp = "00110011"},
    {"vllm:tp=2,cp=2,pp=2,ep=4", 8, .tp = "01010101", .cp = "00110011", .pp = "00001111",
     .ep = "01230123"},

    {"sglang:tp=8,dp=2,ep=4", 8, .tp = "01234567", .dp = "00001111", .ep = "00112233"},
    {"sglang:tp=8,dp=2,cp=2,ep=2,moe_dp=2", 8, .tp = "01234567", .cp = "00110011", .dp = "00001111",
     .ep = "00110011"},
    {"sglang:tp=4,pp=2,ep=2", 8, .tp = "01230123", .pp = "00001111", .ep = "00110011"},
};

static const struct {
    const char *spec;
    const char *cause;
} malformed[] = {
    {NULL, "no sizes"},
    {" ", "no sizes"},
    {"megatron:", "no sizes"},
    {"megatron", "\"megatron\" is not KEY=SIZE"},
    {"nemo:tp=2",
     "framework \"nemo\"; the frameworks are megatron, deepspeed, vllm, sglang, torchtitan"},
    {":tp=2", "unknown framework \"\""},
    {"etp=2", "unknown key \"etp\"; a plain list takes tp, cp, dp, pp, ep"},
    {"sglang:etp=2", "sglang takes tp, cp, dp, pp, ep, moe_dp"},
    {"=2", "unknown key \"\""},
    {"tp=2,TP=2", "tp is given twice"},
    {"tp=", "tp has no value"},
    {"tp=2,", "empty item"},
    {",tp=2", "empty item"},
    {"tp=2, ,dp=2", "empty item"},
    {"tp=0", "tp=0: a size must be at least 1"},
    {"tp=-2", "tp=-2: a size must be at least 1"},
    {"tp=-", "whole number"},
    {"tp=2.5", "whole number"},
    {"tp=2 dp=2", "whole number"},
    {"tp=2147483648", "at most 2147483647"},
    {"tp=99999999999999999999999", "at most 2147483647"},
    {"tp=65536,cp=65536,dp=65536,pp=65536", "is more than 2147483647 ranks"},
    {"megatron:etp=65536,ep=65536", "is more than 2147483647 ranks"},
    {"tp=2,dp=2,pp=3,ep=3",
     "ep=3 is 3 ranks, which does not divide a pipeline stage: tp=2 x dp=2 is 4 ranks"},
    {"megatron:order=tp-xp", "unknown axis \"xp\" in order; megatron takes tp, cp, dp, pp, ep"},
    {"megatron:order=tp--dp", "unknown axis \"\""},
    {"megatron:order=tp-dp-tp", "order lists tp twice"},
    {"megatron:order=tp,order=dp", "order is given twice"},
    {"megatron:pp=2,order=tp-dp", "order leaves out pp"},
    {"megatron:tp=2,dp=2,ep=4", "tp=2 x ep=4 is 8 ranks, which does not divide"},
    {"megatron:tp=2,pp=2,ep=2,order=tp-cp-ep-pp-dp", "different pipelines"},
    {"deepspeed:tp=2,dp=2,ep=4", "does not divide a data-parallel group: dp=2"},
    {"vllm:tp=2,dp=2,ep=2", "whole pipeline stage: tp=2 x dp=2 is 4 ranks"},
    {"vllm:tp=4,ep=2", "does not divide an expert group"},
    {"sglang:tp=8,dp=3", "dp=3 is 3 ranks, which does not divide a tensor-parallel group"},
    {"sglang:ep=2", "tp=1 is 1 rank"},
    {"torchtitan:dp=8,dp_shard=2,dp_replicate=2", "is 4 ranks, but dp=8"},
    {"torchtitan:dp=3,dp_replicate=2", "does not divide a data-parallel group"},
    {"torchtitan:dp_shard=2,dp_replicate=2,ep=4", "ep=4 x dp_replicate=2 is 8 ranks"},
};

static const struct {
    const char *spec;
    int32_t world_size;
    const char *message;
} misfits[] = {
    {"tp=2,dp=3", 4, "tp=2 x dp=3 is 6 ranks, but the job has 4"},
    {"tp=2", 4, "tp=2 is 2 ranks, but the job has 4"},
    {"tp=2", 0, "a job cannot have 0 ranks"},
    {"tp=2,dp=2,ep=2", 8,
     "tp=2 x dp=2 is 4 ranks, but the job has 8 (ep re-divides ranks and adds none)"},
    {"ep=3", 4, "ep=3 is 3 ranks, which does not divide the job's 4"},
    {"megatron:tp=2,pp=2", 6, "tp=2 x pp=2 is 4 ranks, which does not divide the job's 6"},
    {"megatron:tp=2,pp=2,ep=4", 8,
     "tp=2 x ep=4 is 8 ranks, which does not divide a pipeline stage: tp=2 x dp=2 is 4 ranks"},
    {"megatron:tp=2,order=tp-pp", 4, "order leaves out dp, whose size is 2"},
    {"deepspeed:tp=2,ep=4", 4,
     "ep=4 is 4 ranks, which does not divide a data-parallel group: dp=2 is 2 ranks"},
    {"vllm:tp=2,ep=2", 4,
     "ep=2, but in vllm ep spans a whole pipeline stage: tp=2 x dp=2 is 4 ranks"},
    {"sglang:tp=8,dp=2,ep=4", 64,
     "tp=8 is 8 ranks, but the job has 64 (in sglang, cp, dp and ep subdivide tp)"},
    {"torchtitan:tp=2,dp_shard=2", 8, "tp=2 x dp_shard=2 is 4 ranks, but the job has 8"},
};

static bool parse_and_fit(const char *spec, int32_t world_size, struct layout *layout,
                          char error[ERROR_SIZE])
{
    return layout_parse(spec, layout, error, ERROR_SIZE) &&
           layout_fit(layout, world_size, error, ERROR_SIZE);
}

static void test_vector(const struct vector *vector)
{
    struct layout layout;
    char error[ERROR_SIZE];
    if (!CHECK(parse_and_fit(vector->spec, vector->world_size, &layout, error))) {
        fprintf(stderr, "  %s: %s\n", vector->spec, error);
        return;
    }
    const char *expected[AXIS_COUNT] = {vector->tp, vector->cp, vector->dp, vector->pp, vector->ep};
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        char digits[LARGEST_WORLD + 1] = "";
        size_t length = 0;
        for (int32_t rank = 0; rank < vector->world_size; rank++) {
            int32_t coordinate = layout_label(&layout, rank).coordinate[axis];
            if (coordinate != LABEL_UNKNOWN)
                digits[length++] = (char)('0' + coordinate);
        }
        if (!CHECK_STR(digits, expected[axis] ? expected[axis] : ""))
            fprintf(stderr, "  %s of %s\n", axis_name(axis), vector->spec);
    }
}

static void test_refusals(void)
{
    struct layout layout;
    for (size_t i = 0; i < COUNT(malformed); i++) {
        char error[ERROR_SIZE] = "";
        CHECK(!layout_parse(malformed[i].spec, &layout, error, sizeof error));
        CHECK_CONTAINS(error, malformed[i].cause);
    }
    for (size_t i = 0; i < COUNT(misfits); i++) {
        char error[ERROR_SIZE] = "";
        CHECK(layout_parse(misfits[i].spec, &layout, error, sizeof error));
        CHECK(!layout_fit(&layout, misfits[i].world_size, error, sizeof error));
        CHECK_STR(error, misfits[i].message);
        CHECK_EQ(layout_label(&layout, 0).coordinate[AXIS_TP], LABEL_UNKNOWN);
    }
}

static void test_limits(void)
{
    struct layout layout;
    char error[ERROR_SIZE], small[8];
    CHECK(!layout_parse("xp=2", &layout, small, sizeof small));
    CHECK_STR(small, "unknown");
    CHECK(!layout_parse("xp=2", &layout, NULL, 0));

    CHECK(parse_and_fit("megatron:tp=1", INT32_MAX, &layout, error));
    CHECK_EQ(layout_label(&layout, INT32_MAX - 1).coordinate[AXIS_DP], INT32_MAX - 1);

    /* A second fit derives dp anew. */
    CHECK(layout_fit(&layout, 1, error, sizeof error));
    CHECK_EQ(layout_label(&layout, 0).coordinate[AXIS_DP], LABEL_UNKNOWN);
    CHECK_EQ(layout_label(&layout, 1).coordinate[AXIS_TP], LABEL_UNKNOWN);
    CHECK_EQ(layout_label(&layout, -1).coordinate[AXIS_TP], LABEL_UNKNOWN);
}

static size_t random_below(size_t end)
{
    return (size_t)random() % end;
}

#define PICK(array) ((array)[random_below(COUNT(array))])

static void random_spec(char spec[SPEC_SIZE])
{
    static const char *const frameworks[] = {
        "", "megatron:", "deepspeed:", "vllm:", "sglang:", "torchtitan:"};
    static const char *const keys[] = {"tp",       "tp",           "cp",   "dp",  "pp",
                                       "pp",       "ep",           "ep",   "etp", "moe_dp",
                                       "dp_shard", "dp_replicate", "order"};
    static const char *const sizes[] = {"1", "2", "2", "2", "3", "4", "8", "65536", "2147483647"};
    static const char *const orders[] = {"tp-cp-ep-pp-dp", "pp-dp-ep-tp", "tp-dp-ep-pp",
                                         "ep-cp-tp"};
    int length = sprintf(spec, "%s", PICK(frameworks));
    for (size_t items = 1 + random_below(5); items > 0; items--) {
        const char *key = PICK(keys);
        length +=
            sprintf(spec + length, "%s=%s%s", key,
                    strcmp(key, "order") == 0 ? PICK(orders) : PICK(sizes), items > 1 ? "," : "");
    }
    if (random_below(8) == 0)
        spec[random_below((size_t)length)] = PICK(":,=- 0\xff");
}

/* Whatever the framework, no two ranks share a label (unless it shows only ep), and every
 * pipeline stage holds each value of an axis equally often. */
static bool labels_are_regular(const struct layout *layout, int32_t world_size)
{
    struct label labels[LARGEST_WORLD], largest = label_none();
    bool dense = false;
    for (int32_t rank = 0; rank < world_size; rank++) {
        labels[rank] = layout_label(layout, rank);
        for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
            if (labels[rank].coordinate[axis] > largest.coordinate[axis])
                largest.coordinate[axis] = labels[rank].coordinate[axis];
            dense |= axis != AXIS_EP && labels[rank].coordinate[axis] != LABEL_UNKNOWN;
        }
    }
    int32_t stages = largest.coordinate[AXIS_PP] < 0 ? 1 : largest.coordinate[AXIS_PP] + 1;
    for (int32_t rank = 0; rank < world_size; rank++) {
        int32_t alike[AXIS_COUNT] = {0}, twins = 0;
        for (int32_t other = 0; other < world_size; other++) {
            if (labels[other].coordinate[AXIS_PP] != labels[rank].coordinate[AXIS_PP])
                continue;
            twins += memcmp(&labels[other], &labels[rank], sizeof *labels) == 0;
            for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
                alike[axis] += labels[other].coordinate[axis] == labels[rank].coordinate[axis];
        }
        if (dense && !CHECK_EQ(twins, 1))
            return false;
        for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
            if (axis != AXIS_PP && largest.coordinate[axis] != LABEL_UNKNOWN &&
                !CHECK_EQ(alike[axis] * (largest.coordinate[axis] + 1) * stages, world_size))
                return false;
        }
    }
    return true;
}

static void test_random_specs(void)
{
    static const int32_t world_sizes[] = {1, 2, 4, 6, 8, 12, 16, 24, 32};
    int fitted = 0;
    srandom(1);
    for (int trial = 0; trial < 100000; trial++) {
        char spec[SPEC_SIZE], error[ERROR_SIZE] = "";
        struct layout layout;
        random_spec(spec);
        int32_t world_size = PICK(world_sizes);
        bool fits = parse_and_fit(spec, world_size, &layout, error);
        fitted += fits;
        if (fits ? !labels_are_regular(&layout, world_size)
                 : !CHECK(error[0] && strlen(error) < ERROR_SIZE - 1)) {
            fprintf(stderr, "  %s on %d ranks\n", spec, world_size);
            return;
        }
    }
    CHECK(fitted > 2000);
}

int main(void)
{
    for (size_t i = 0; i < COUNT(vectors); i++)
        test_vector(&vectors[i]);
    test_refusals();
    test_limits();
    test_random_specs();
    return check_result();
}
