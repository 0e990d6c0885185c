/* Spare cores change nothing in what the JSON reader finds, however the text misleads them. */
#include "base/hash.h"
#include "support/check.h"
#include "support/seeded.h"
#include "trace/formats/json/json_reader.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    SEEDS = 8,
    TEXT_SIZE = 3 << 20,
    LONGEST_NAME = 600 << 10
};

static const char *const oddities[] = {
    "{\"ph\":\"i\",\"name\":\"},{\\\"ph\\\":\\\"i\\\",\\\"ts\\\":1},{\",\"ts\":2}",
    "{\"ph\":\"i\",\"ts\":3,\"args\":{\"a\":[{},{\"ph\":\"i\",\"ts\":4},{\"ph\":\"i\",\"ts\":5}]}}",
    "{\"ph\":\"M\",\"name\":\"thread_name\",\"args\":{\"name\":\"main\"}}",
    "{\"ph\":\"X\",\"name\":\"no duration\",\"ts\":6}",
    "{\"ph\":\"i\",\"name\":\"no time\"}",
    "{\"ph\": \"i\", \"name\": \"a \"quoted\" name\", \"pid\": 0, \"ts\": 7}",
    "{\"ph\":\"i\",\"ts\":8 \"name\":\"no comma\"}",
    "{\"ph\":\"i\",\"ts\":9,\"args\":{\"open\":[",
    "{}",
    "17"};

static char text[TEXT_SIZE + 2 * LONGEST_NAME];

static size_t write_text(int64_t events_per_oddity)
{
    char *at = stpcpy(text, "{\"traceEvents\":[");

    for (int number = 0; at < text + TEXT_SIZE; number++) {
        if (!random_below(events_per_oddity))
            at = stpcpy(at, oddities[random_below(COUNT_OF(oddities))]);
        else if (!random_below(10000))
            at += sprintf(at, "{\"ph\":\"i\",\"ts\":1,\"name\":\"%*s\"}",
                          (int)random_below(LONGEST_NAME), "");
        else
            at += sprintf(at,
                          "{\"ph\":\"X\",\"name\":\"n%d\",\"tid\":\"t\",\"ts\":%d,\"dur\":1.5,"
                          "\"args\":{\"i\":%d}}",
                          number % 50, number, number);
        at = stpcpy(at, random_below(2) ? "," : " ,\n  ");
    }
    return (size_t)(stpcpy(at, "{}],\"last\":[{},{\"ph\":\"i\",\"ts\":1},{}]}") - text);
}

static bool add_to_digest(void *context, struct import_event *event)
{
    uint64_t *digest = context;

    *digest = hash_add(hash_add(*digest, (uint64_t)event->time_ns),
                       (uint64_t)(event->duration_ns + event->phase));
    *digest = hash_add_text(hash_add_text(*digest, event->name ?: ""), event->tid.text ?: "");
    if (event->details)
        *digest =
            hash_add(*digest, crc32(0, (const Bytef *)event->details->bytes, event->details->size));
    return true;
}

static uint64_t digest_of(size_t size, int32_t spare_cores, struct json_findings *findings)
{
    uint64_t digest = 0;
    struct json_handler handler = {&digest, add_to_digest, .spare_cores = spare_cores};

    CHECK_EQ(json_read_text(text, size, &handler, findings), JSON_READ);
    return digest;
}

int main(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        random_seed(seed);
        size_t size = write_text(seed % 2 ? 5 : 500) - (seed % 3 ? 0 : 1000);
        struct json_findings alone, helped;
        uint64_t expected = digest_of(size, 0, &alone);

        CHECK(alone.events > 8000 && alone.repaired.count && alone.skipped.count);
        for (int32_t spare_cores = 1; spare_cores <= 3; spare_cores++) {
            CHECK_EQ(digest_of(size, spare_cores, &helped), expected);
            CHECK_EQ(helped.events, alone.events);
            CHECK_EQ(helped.repaired.count, alone.repaired.count);
            CHECK_EQ(helped.skipped.count, alone.skipped.count);
            CHECK_STR(helped.cut.reason, alone.cut.reason);
        }
    }
    return check_result();
}
