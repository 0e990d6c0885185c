#include "base/heap.h"
#include "support/check.h"
#include "support/seeded.h"

enum {
    KEYS = 50
};

struct item {
    int64_t key, negated;
};

static bool has_lower_key(const void *item, const void *other)
{
    return ((const struct item *)item)->key < ((const struct item *)other)->key;
}

int main(void)
{
    ARRAY(struct item) heap = {0};
    size_t held[KEYS] = {0}, count = 0;

    random_seed(1);
    for (int step = 0; step < 100000; step++) {
        int64_t key = random_below(KEYS), least = 0;
        struct item item = {key, -key};
        bool is_growing = step / 1000 % 2 == 0;

        if (!count || random_below(4) < (is_growing ? 2 : 1)) {
            CHECK(HEAP_PUSH(heap, &item, has_lower_key));
            held[key]++;
            count++;
            continue;
        }
        while (!held[least])
            least++;
        CHECK_EQ(heap.items[0].key, least);
        CHECK_EQ(heap.items[0].negated, -least);
        held[least]--;
        if (random_below(3)) {
            HEAP_POP(heap, has_lower_key);
            count--;
        } else {
            heap.items[0] = item;
            HEAP_FIX_TOP(heap, has_lower_key);
            held[key]++;
        }
        CHECK_EQ(heap.count, count);
    }
    ARRAY_FREE(heap);
    return check_result();
}
