#include "query/script_rows.h"

#include "query/table.h"
#include "trace/team/parallel.h"

#include <stdio.h>
#include <string.h>

enum {
    BATCH_SIZE = 256 << 10,
    PUNCTUATION_ROOM = sizeof ",\n{\"\":}\r\n" + COLUMN_NAME_SIZE
};

static char *put_key(char *at, const char *name)
{
    return PUT_LITERAL(stpcpy(PUT_LITERAL(at, "\""), name), "\":");
}

static void print_batch(void *context)
{
    struct script_rows *rows = context;
    const struct row_batch *batch = &rows->printing;
    const struct cell *cell = batch->cells.items, *end = cell + batch->cells.count;
    const char *text = batch->texts.items;
    size_t column_count = rows->column_count;
    enum table_format format = rows->format;

    if (!ARRAY_RESERVE(rows->output, batch->cells.count * (PUNCTUATION_ROOM + CELL_ROOM(0)) +
                                         CELL_ROOM(batch->texts.count))) {
        rows->out_of_memory = true;
        return;
    }
    char *start = rows->output.items, *at = start;

    while (cell < end) {
        if (format == TABLE_JSON)
            at = stpcpy(at, rows->has_printed || at > start ? ",\n{" : "\n{");
        for (size_t i = 0; i < column_count; i++, cell++) {
            if (format == TABLE_JSON)
                at = put_key(at, rows->columns[i].name);
            if (cell_has_text(cell)) {
                at = put_cell(at, &(struct cell){cell->type, .text = text}, format);
                text += cell->integer + 1;
            } else {
                at = put_cell(at, cell, format);
            }
            *at++ = ',';
        }
        at = format == TABLE_JSON ? PUT_LITERAL(at - 1, "}") : PUT_LITERAL(at - 1, "\r\n");
    }
    rows->has_printed = true;
    fwrite(start, 1, (size_t)(at - start), stdout);
}

static bool hand_over(struct script_rows *rows)
{
    helper_wait(&rows->helper);
    struct row_batch printed = rows->printing;

    rows->printing = rows->filling;
    rows->filling = printed;
    rows->filling.cells.count = rows->filling.texts.count = 0;
    if (rows->out_of_memory)
        return false;
    if (rows->printing.cells.count)
        helper_give(&rows->helper, print_batch, rows);
    return true;
}

bool script_rows_add(struct script_rows *rows, const struct cell *cells)
{
    struct row_batch *batch = &rows->filling;
    size_t count = rows->column_count;

    if (!ARRAY_RESERVE(batch->cells, batch->cells.count + count))
        return false;
    struct cell *kept = batch->cells.items + batch->cells.count;

    for (size_t i = 0; i < count; i++) {
        kept[i].type = cells[i].type;
        kept[i].integer = cells[i].integer;
        if (!cell_has_text(&cells[i]))
            continue;
        size_t length = strlen(cells[i].text);

        if (!ARRAY_RESERVE(batch->texts, batch->texts.count + length + 1))
            return false;
        memcpy(batch->texts.items + batch->texts.count, cells[i].text, length + 1);
        batch->texts.count += length + 1;
        kept[i].integer = (int64_t)length;
    }
    batch->cells.count += count;
    if (batch->cells.count * sizeof *cells + batch->texts.count < BATCH_SIZE)
        return true;
    if (!rows->helper.has_thread && spare_cores_per_thread(1))
        helper_start(&rows->helper);
    return hand_over(rows);
}

bool script_rows_flush(struct script_rows *rows)
{
    hand_over(rows);
    helper_wait(&rows->helper);
    return !rows->out_of_memory;
}

void script_rows_free(struct script_rows *rows)
{
    helper_stop(&rows->helper);
    ARRAY_FREE(rows->filling.cells);
    ARRAY_FREE(rows->filling.texts);
    ARRAY_FREE(rows->printing.cells);
    ARRAY_FREE(rows->printing.texts);
    ARRAY_FREE(rows->output);
}
