#include "base/hash.h"
#include "base/string_table.h"
#include "support/check.h"
#include "support/seeded.h"

enum {
    SCOPES = 3,
    TEXTS = 500
};

static void test_random_keys(void)
{
    static struct string_entry *expected[SCOPES][TEXTS];
    struct string_table table = {0};
    size_t count = 0;

    for (int step = 0; step < 20000; step++) {
        uint64_t scope = (uint64_t)random_below(SCOPES);
        int index = (int)random_below(TEXTS);
        struct string_entry **known = &expected[scope][index];
        char text[40];

        snprintf(text, sizeof text, "%*.0d", index % 30, index);
        CHECK(string_table_find(&table, scope, text) == *known);
        struct string_entry *entry = string_table_add(&table, scope, text);
        if (!*known) {
            CHECK_EQ(entry->number, count++);
            CHECK_EQ(entry->value, 0);
            *known = entry;
        }
        CHECK(entry == *known && entry == table.entries.items[entry->number]);
        CHECK_STR(entry->text, text);
    }
    CHECK_EQ(table.entries.count, count);
    string_table_free(&table);
}

/* The second word of a text can undo what the first did to the hash. */
static void test_texts_with_one_hash(void)
{
    struct string_table table = {0};
    uint64_t texts[2][3] = {0};

    for (int i = 0; i < 2; i++) {
        for (uint64_t word = UINT64_C(0x4141414141414141) << i; strlen((char *)texts[i]) != 16;) {
            uint64_t hash = hash_add(hash_add(0, 16), texts[i][0] = word++);

            texts[i][1] = hash ^ (hash >> 29);
        }
    }
    CHECK(hash_add_bytes(0, texts[0], 16) == hash_add_bytes(0, texts[1], 16));
    for (int i = 0; i < 4; i++)
        CHECK_STR(string_table_intern(&table, (char *)texts[i % 2]), (char *)texts[i % 2]);
    CHECK_EQ(table.entries.count, 2);
    string_table_free(&table);
}

int main(void)
{
    random_seed(1);
    test_random_keys();
    test_texts_with_one_hash();
    return check_result();
}
