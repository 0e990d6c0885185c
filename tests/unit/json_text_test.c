#include "support/check.h"
#include "support/seeded.h"
#include "trace/json_text/json_text.h"
#include "trace/json_text/json_values.h"

#include <inttypes.h>
#include <jansson.h>

static void check_number(uint64_t number)
{
    char ours[64], theirs[64];

    *put_unsigned(ours, number) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRIu64, number);
    CHECK_STR(ours, theirs);
    *put_integer(ours, (int64_t)number) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRId64, (int64_t)number);
    CHECK_STR(ours, theirs);
    *put_microseconds(ours, number) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRIu64 ".%03" PRIu64, number / 1000, number % 1000);
    CHECK_STR(ours, theirs);
}

static uint64_t any_number(void)
{
    return (uint64_t)random_below(INT64_C(1) << 32) << 32 |
           (uint64_t)random_below(INT64_C(1) << 32);
}

static void numbers_equal_printf(void)
{
    random_seed(1);
    for (uint64_t number = 0; number < 20000; number++)
        check_number(number);
    for (uint64_t power = 1, digits = 0; digits < 20; power *= 10, digits++) {
        check_number(power - 1);
        check_number(power);
    }
    check_number(UINT64_MAX);
    check_number(UINT64_C(1) << 63);
    for (int i = 0; i < 100000; i++)
        check_number(any_number() >> random_below(64));
}

/* What jansson reads back, which it refuses unless it is valid JSON in UTF-8. */
static json_t *round_trip(const char *text)
{
    char quoted[JSON_STRING_SIZE(32)];
    size_t length = (size_t)(put_string(quoted, text) - quoted);

    CHECK(length <= JSON_STRING_SIZE(strlen(text)));
    return json_loadb(quoted, length, JSON_DECODE_ANY, NULL);
}

static void any_bytes_become_valid_text(void)
{
    static const char *const parts[] = {"a",
                                        "\"",
                                        "\\",
                                        "\n",
                                        "\x1b",
                                        "\x7f",
                                        "é",
                                        "€",
                                        "😀",
                                        "\x80",
                                        "\xc0\xaf",
                                        "\xe2",
                                        "\xff",
                                        "\xed\xa0\x80",
                                        "\xf4\x90\x80\x80"};
    random_seed(2);
    for (int i = 0; i < 20000; i++) {
        char text[32] = "";
        for (uint64_t count = (uint64_t)random_below(7); count; count--)
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s",
                     parts[random_below(sizeof parts / sizeof *parts)]);
        json_t *read = round_trip(text), *valid = json_string(text);
        CHECK(read);
        if (read && valid)
            CHECK_STR(json_string_value(read), text);
        else if (read)
            CHECK_CONTAINS(json_string_value(read), "\xef\xbf\xbd");
        json_decref(read);
        json_decref(valid);
    }
}

static void false_json_becomes_a_string(void)
{
    static const char *const texts[] = {"./job 10", "", "1,\"other\":2", "[\"\xff\"]"};

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        details_buffer buffer = {0};

        CHECK(details_add(&buffer,
                          &(struct detail){"good", DETAIL_JSON, .text = "[1]", .length = 3}));
        CHECK(details_add(&buffer, &(struct detail){"bad", DETAIL_JSON, .text = texts[i],
                                                    .length = strlen(texts[i])}));
        json_t *object = object_of(details_in(&buffer)), *expected = any_string(texts[i]);
        CHECK_EQ(json_object_size(object), 2);
        CHECK(json_is_array(json_object_get(object, "good")));
        CHECK(json_equal(json_object_get(object, "bad"), expected));
        json_decref(expected);
        json_decref(object);
        ARRAY_FREE(buffer);
    }
}

int main(void)
{
    numbers_equal_printf();
    any_bytes_become_valid_text();
    false_json_becomes_a_string();
    return check_result();
}
