#include "base/string_table.h"

#include "base/hash.h"

#include <string.h>

/* An entry whose hash is taken has the next key that was free. On a miss, `*key` is a free one. */
static struct string_entry *probe(const struct string_table *table, uint64_t scope,
                                  const char *text, uint64_t *key)
{
    for (const uint64_t *slot; (slot = map_find(&table->by_hash, *key)); ++*key) {
        struct string_entry *entry = (struct string_entry *)(uintptr_t)*slot;

        if (entry->scope == scope && strcmp(entry->text, text) == 0)
            return entry;
    }
    return NULL;
}

struct string_entry *string_table_find(const struct string_table *table, uint64_t scope,
                                       const char *text)
{
    uint64_t key = hash_add_bytes(scope, text, strlen(text));

    return probe(table, scope, text, &key);
}

struct string_entry *string_table_add(struct string_table *table, uint64_t scope, const char *text)
{
    size_t length = strlen(text);
    uint64_t key = hash_add_bytes(scope, text, length);
    struct string_entry *entry = probe(table, scope, text, &key);

    if (entry)
        return entry;
    if (!ARRAY_RESERVE(table->entries, table->entries.count + 1) ||
        !(entry = malloc(sizeof *entry + length + 1)))
        return NULL;
    uint64_t *slot = map_insert(&table->by_hash, key);
    if (!slot) {
        free(entry);
        return NULL;
    }
    *entry = (struct string_entry){.scope = scope, .number = (uint32_t)table->entries.count};
    memcpy(entry->text, text, length + 1);
    *slot = (uintptr_t)entry;
    return table->entries.items[table->entries.count++] = entry;
}

const char *string_table_intern(struct string_table *table, const char *text)
{
    const struct string_entry *entry = string_table_add(table, 0, text);

    return entry ? entry->text : NULL;
}

void string_table_free(struct string_table *table)
{
    for (size_t i = 0; i < table->entries.count; i++)
        free(table->entries.items[i]);
    ARRAY_FREE(table->entries);
    map_free(&table->by_hash);
}
