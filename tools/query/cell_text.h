/* How a cell is written. No format lets a user's text command a terminal or a spreadsheet. */
#ifndef RANKWEAVE_QUERY_CELL_TEXT_H
#define RANKWEAVE_QUERY_CELL_TEXT_H

#include "base/array.h"
#include "base/compiler.h"
#include "query/cell.h"
#include "trace/json_text/json_text.h"

enum table_format {
    TABLE_TEXT,
    TABLE_JSON,
    TABLE_CSV
};

typedef ARRAY(char) text_buffer;

enum {
    NUMBER_ROOM = 64
};

/* What put_cell() needs for a cell with a text of this length. */
#define CELL_ROOM(length) (NUMBER_ROOM + 2 * JSON_STRING_SIZE(length))

/* Returns the end. */
char *put_cell(char *at, const struct cell *cell, enum table_format format);

#endif
