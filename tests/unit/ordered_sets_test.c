#include "base/ordered_sets.h"

#include "support/check.h"
#include "support/seeded.h"

enum {
    SETS = 3,
    ORDERS = 200
};

static void compare_with_model(const struct ordered_sets *sets, uint64_t name, const bool *has)
{
    struct set_member member = {0};
    uint32_t count = 0;

    for (uint32_t order = 0; order < ORDERS; order++) {
        CHECK_EQ(ordered_set_count_before(sets, name, order), count);
        if (!has[order])
            continue;
        CHECK(ordered_set_at(sets, name, count++, &member));
        CHECK(member.order == order && member.value == order + 7);
    }
    CHECK_EQ(ordered_set_size(sets, name), count);
    CHECK(!ordered_set_at(sets, name, count, &member));
}

static void test_agrees_with_naive_model(uint64_t seed)
{
    bool has[SETS][ORDERS] = {{false}};
    struct ordered_sets sets = {0};

    random_seed(seed);
    for (int step = 0; step < 2000; step++) {
        uint64_t name = (uint64_t)random_below(SETS);
        uint32_t order = (uint32_t)random_below(ORDERS);
        bool adds = !has[name][order] && random_below(4);

        if (adds)
            CHECK(ordered_set_add(&sets, name, (struct set_member){order, order + 7}));
        else
            ordered_set_remove(&sets, name, (struct set_member){order, order + 7});
        has[name][order] = adds;
        compare_with_model(&sets, name, has[name]);
    }
    ordered_sets_free(&sets);
}

static void test_memory_is_reused(void)
{
    struct ordered_sets sets = {0};

    for (uint64_t name = 0; name < 1000; name++) {
        CHECK(ordered_set_add(&sets, name, (struct set_member){name, 0}));
        ordered_set_remove(&sets, name, (struct set_member){name, 0});
    }
    CHECK(sets.nodes.count <= 2 && !sets.root_by_name.count);
    ordered_sets_free(&sets);
}

int main(void)
{
    for (uint64_t seed = 1; seed <= 5; seed++)
        test_agrees_with_naive_model(seed);
    test_memory_is_reused();
    return check_result();
}
