#include "base/map.h"
#include "support/check.h"
#include "support/seeded.h"

enum {
    KEYS = 300
};

int main(void)
{
    struct map map = {0};
    uint64_t expected[KEYS] = {0};
    size_t count = 0;

    random_seed(1);
    CHECK(!map_find(&map, 0));
    map_remove(&map, 0);
    for (uint64_t step = 1; step < 200000; step++) {
        uint64_t index = (uint64_t)random_below(KEYS), key = index << (index % 50);
        key = key * KEYS + index;
        const uint64_t *found = map_find(&map, key);
        CHECK_EQ(found ? *found : 0, expected[index]);
        count -= expected[index] != 0;
        if (random_below(2)) {
            *map_insert(&map, key) = expected[index] = step;
            count++;
        } else {
            map_remove(&map, key);
            expected[index] = 0;
        }
        CHECK_EQ(map.count, count);
    }
    map_free(&map);
    return check_result();
}
