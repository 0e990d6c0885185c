/* How a cell is written. No format lets a user's text command a terminal or a spreadsheet. */
#ifndef RANKWEAVE_QUERY_CELL_TEXT_H
#define RANKWEAVE_QUERY_CELL_TEXT_H

#include "base/array.h"
#include "base/compiler.h"
#include "query/cell.h"

enum table_format {
    TABLE_TEXT,
    TABLE_JSON,
    TABLE_CSV
};

typedef ARRAY(char) text_buffer;

/* Adds to what `buffer` holds, and ends it with a NUL that is not counted. False when memory runs
 * out. */
MUST_CHECK bool cell_append(const struct cell *cell, enum table_format format, text_buffer *buffer);

#endif
