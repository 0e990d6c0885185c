/* Broken JSON costs work in proportion to its size, and the events after it are still read. */
#include "support/check.h"
#include "trace/formats/json/json_reader.h"

#include <stdlib.h>

enum {
    FAULT_SIZE = 2 << 20,
    LATER_EVENTS = 100,
    MOST_SCANS_PER_BYTE = 16
};

static const char event[] =
    ",\n{\"ph\":\"X\",\"name\":\"whole\",\"ts\":1,\"dur\":1,\"args\":{\"shape\":{\"dims\":[1,2]}}}";

static char text[2 * FAULT_SIZE];

static char *repeat(char *at, const char *piece, size_t count)
{
    while (count--)
        at = stpcpy(at, piece);
    return at;
}

static char *fill(char *at, const char *piece)
{
    return repeat(at, piece, FAULT_SIZE / strlen(piece));
}

static uint64_t events_read_cheaply(const char *end)
{
    size_t size = (size_t)(end - text);
    struct json_findings findings;

    CHECK_EQ(json_read_text(text, size, NULL, &findings), JSON_READ);
    CHECK(!json_is_flawless(&findings));
    CHECK(findings.scanned_in_vain <= MOST_SCANS_PER_BYTE * size);
    return findings.events;
}

static void check_among_events(const char *fault)
{
    char *at = fill(stpcpy(stpcpy(stpcpy(text, "{\"traceEvents\":["), event), ","), fault);

    at = stpcpy(repeat(stpcpy(at, "!\n"), event, LATER_EVENTS), "]}");
    /* The first event after the faults may be taken for a part of them. */
    if (!CHECK(events_read_cheaply(at) >= LATER_EVENTS))
        fprintf(stderr, "after %.40s\n", fault);
}

static void check_among_members(const char *fault)
{
    char *at = fill(stpcpy(stpcpy(stpcpy(text, "{\"traceEvents\":["), event), "],"), fault);

    CHECK_EQ(events_read_cheaply(at), 1);
}

int main(void)
{
    static const char *const faults[] = {"{\"a\":",
                                         "{\"ph\":",
                                         "{\"a\":0,\"ph\":",
                                         "[",
                                         "{\"ph\":[",
                                         "{\"name\":\"x,\n",
                                         "{\"name\":\"a\"b\n},",
                                         "{\"ph\":\"X\",\"args\":{\"x\":[1,\n",
                                         "{\"ph\"},",
                                         "{\"n\\u0061me\":\"a\"b\n},",
                                         "\"metadata\":{",
                                         "\"metadata\":\"a\" b\n"};
    static char long_fault[40000];

    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        check_among_events(faults[i]);
        check_among_members(faults[i]);
    }
    repeat(repeat(long_fault, "{\"ph\":", 250), " ", 30000);
    check_among_events(long_fault);
    repeat(stpcpy(repeat(long_fault, "{\"a\":", 250), "\"ph\""), "}", 249);
    check_among_events(long_fault);
    return check_result();
}
