/* Only a PMU makes groups of counters take turns, so the kernel's readings are written out here. */
#include "sources/sample/stream.h"
#include "support/check.h"

int main(void)
{
    /* The count of values, the times enabled and running, the leader, and the two members. */
    static const uint64_t readings[][6] = {
        {3, 1000, 1000, 7, 500, 20}, {3, 5000, 2000, 8, 600, 23}, {3, 6000, 2000, 9, 600, 23}};
    static const uint64_t expected[][3] = {{1, 500, 20}, {4, 400, 12}, {1, 0, 0}};
    struct stream stream = {.counters = 1 << COUNTER_INSTRUCTIONS | 1 << COUNTER_PAGE_FAULTS};

    for (size_t i = 0; i < 3; i++) {
        uint64_t counted[COUNTER_COUNT] = {0};
        double scale;

        CHECK(stream_take_reading(&stream, readings[i], counted, &scale) == readings[i] + 6);
        CHECK_EQ(scale, expected[i][0]);
        CHECK_EQ(counted[COUNTER_INSTRUCTIONS], expected[i][1]);
        CHECK_EQ(counted[COUNTER_PAGE_FAULTS], expected[i][2]);
        CHECK_EQ(counted[COUNTER_CYCLES], 0);
    }
    return check_result();
}
