/* Rows on their way to stdout. They are held only to be sorted, or to size a text table. */
#ifndef RANKWEAVE_QUERY_TABLE_H
#define RANKWEAVE_QUERY_TABLE_H

#include "base/compiler.h"
#include "query/script_rows.h"

enum {
    COLUMN_LIMIT = 40,
    COLUMN_NAME_SIZE = 24
};

struct table_options {
    enum table_format format;
    const char *sort; /* a column, after a '-' for the largest first; or NULL */
    size_t limit;     /* 0 for none */
    bool is_folded;   /* text without a heading: "rank 1;main;solve 12" */
};

struct column {
    char name[COLUMN_NAME_SIZE];
    size_t width;
    bool has_values, has_text, is_hidden;
};

/* Zero it, set the options, add the columns, and start it. */
struct table {
    struct table_options options;
    struct column columns[COLUMN_LIMIT];
    size_t column_count;
    const struct column *sort_column;
    ARRAY(struct held_row *) held;
    size_t added, printed;
    text_buffer text;
    struct script_rows script_rows;
    bool out_of_memory;
};

/* `names` have spaces between them. */
void table_add_columns(struct table *table, const char *names);

/* False, after a message, if there is no such column to sort by. */
MUST_CHECK bool table_start(struct table *table);

/* Takes one cell for each column. Rows that tie keep their order. */
void table_add(struct table *table, const struct cell *cells);

bool table_wants_rows(const struct table *table);

/* Leave this out after a failure, so that half an answer is no valid JSON. */
void table_finish(struct table *table);

void table_free(struct table *table);

#endif
