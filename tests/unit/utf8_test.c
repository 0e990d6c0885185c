#include "base/utf8.h"
#include "support/check.h"
#include "support/seeded.h"

#include <jansson.h>

static void test_every_code_comes_back(void)
{
    for (uint32_t code = 0; code < 0x110100; code++) {
        char text[UTF8_CHARACTER_LIMIT + 1] = "";
        bool is_character = code < 0x110000 && (code < 0xd800 || code > 0xdfff);
        size_t size = (size_t)(utf8_encode(text, code) - text);
        uint32_t decoded;

        CHECK_EQ(utf8_decode(text, &decoded), size);
        CHECK_EQ(decoded, is_character ? code : REPLACEMENT_CHARACTER);
    }
}

static void test_validity_agrees_with_jansson(void)
{
    static const char edges[] = "a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4"
                                "\xf5\xf8\xff";

    for (int round = 0; round < 200000; round++) {
        char text[5] = "";
        size_t at = 0;

        for (int64_t i = random_below(4); i >= 0; i--)
            text[i] = edges[random_below(sizeof edges - 1)];
        while (text[at] && utf8_character_size(text + at))
            at += utf8_character_size(text + at);
        json_t *string = json_string(text);
        CHECK_EQ(!text[at], string != NULL);
        json_decref(string);
    }
}

static void test_cuts(void)
{
    static const char text[] = "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80";
    static const size_t kept[] = {0, 1, 1, 3, 3, 3, 6, 6, 6, 6, 10, 10};
    char copy[6];

    for (size_t limit = 0; limit < sizeof kept / sizeof *kept; limit++)
        CHECK_EQ(utf8_cut(text, limit), kept[limit]);
    CHECK_EQ(utf8_cut("\x80\x80\x80\x80\x80\x80\x80", 5), 2);
    utf8_copy(copy, sizeof copy, text);
    CHECK_STR(copy, "a\xc3\xa9");
}

int main(void)
{
    random_seed(1);
    test_every_code_comes_back();
    test_validity_agrees_with_jansson();
    test_cuts();
    return check_result();
}
