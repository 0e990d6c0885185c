#include "base/binary_search.h"
#include "support/check.h"
#include "support/seeded.h"

static bool is_less(const void *items, size_t index, int64_t key)
{
    return ((const int64_t *)items)[index] < key;
}

int main(void)
{
    int64_t items[40];

    random_seed(1);
    for (size_t count = 0; count <= COUNT_OF(items); count++) {
        for (size_t i = 0; i < count; i++)
            items[i] = (i ? items[i - 1] : 0) + random_below(3);
        for (int64_t key = -1; key <= 2 * (int64_t)count + 1; key++) {
            size_t expected = 0;

            while (expected < count && items[expected] < key)
                expected++;
            for (size_t from = 0; from <= count; from++) {
                CHECK_EQ(lower_bound(items, from, count, key, is_less), MAX(expected, from));
                CHECK_EQ(gallop(items, count, from, key, is_less), expected);
            }
        }
    }
    return check_result();
}
