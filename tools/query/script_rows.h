/* Prints rows as JSON or CSV. Scripts ask for millions, so they are formatted and written in
 * batches, on another core if there is one. */
#ifndef RANKWEAVE_QUERY_SCRIPT_ROWS_H
#define RANKWEAVE_QUERY_SCRIPT_ROWS_H

#include "query/cell_text.h"
#include "trace/team/helper.h"

struct column;

struct row_batch {
    ARRAY(struct cell) cells; /* one with a text has only its length */
    text_buffer texts;        /* in the order of their cells, each with its NUL */
};

/* Zero it, and set the first three. It must not move. */
struct script_rows {
    enum table_format format;
    const struct column *columns;
    size_t column_count;
    struct row_batch filling;
    struct helper helper;
    /* The rest is the helper's while it works. */
    struct row_batch printing;
    text_buffer output;
    bool has_printed, out_of_memory;
};

/* These are false when memory runs out. */
MUST_CHECK bool script_rows_add(struct script_rows *rows, const struct cell *cells);
/* Nothing else may write to stdout until then. */
MUST_CHECK bool script_rows_flush(struct script_rows *rows);

void script_rows_free(struct script_rows *rows);

#endif
