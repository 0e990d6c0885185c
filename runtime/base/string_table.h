/* Keeps one copy of each text, with a number and a value. Texts are compared, so two with the same
 * hash stay apart. A zeroed table is empty. */
#ifndef RANKWEAVE_BASE_STRING_TABLE_H
#define RANKWEAVE_BASE_STRING_TABLE_H

#include "base/array.h"
#include "base/compiler.h"
#include "base/map.h"

/* Stays at its address until the table is freed. */
struct string_entry {
    uint64_t scope;
    uint64_t value;  /* the caller's; 0 at first */
    uint32_t number; /* from 0, in the order of adding */
    char text[];
};

struct string_table {
    ARRAY(struct string_entry *) entries; /* by number */
    struct map by_hash;
};

/* The key is the scope and the text together. Pass 0 if the text alone is the key; for a key of two
 * texts, pass the first one's number + 1. NULL if the key is absent. */
struct string_entry *string_table_find(const struct string_table *table, uint64_t scope,
                                       const char *text);

/* Adds the key if it is absent. NULL, with the table unchanged, when memory runs out. */
MUST_CHECK struct string_entry *string_table_add(struct string_table *table, uint64_t scope,
                                                 const char *text);

/* The table's copy of a text, in scope 0. NULL when memory runs out. */
MUST_CHECK const char *string_table_intern(struct string_table *table, const char *text);

void string_table_free(struct string_table *table);

#endif
