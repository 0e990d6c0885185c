/* One value of a row. A zeroed one is null. */
#ifndef RANKWEAVE_QUERY_CELL_H
#define RANKWEAVE_QUERY_CELL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cell_type {
    CELL_NULL,
    CELL_BOOL,
    CELL_INTEGER,
    CELL_DURATION,
    CELL_MOMENT,
    CELL_REAL,
    CELL_SHARE, /* from 0 to 1, which the text shows as a percentage */
    CELL_TEXT,
    CELL_JSON
};

struct cell {
    enum cell_type type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

#define NULL_CELL ((struct cell){CELL_NULL, {0}})
#define BOOL_CELL(value) ((struct cell){CELL_BOOL, .integer = (value)})
#define INTEGER_CELL(value) ((struct cell){CELL_INTEGER, .integer = (value)})
#define DURATION_CELL(ns) ((struct cell){CELL_DURATION, .integer = (ns)})
#define MOMENT_CELL(ns) ((struct cell){CELL_MOMENT, .integer = (ns)})

static inline struct cell real_cell(double value)
{
    return __builtin_isfinite(value) ? (struct cell){CELL_REAL, .real = value} : NULL_CELL;
}

static inline struct cell share_cell(int64_t part, int64_t whole)
{
    return whole > 0 ? (struct cell){CELL_SHARE, .real = (double)part / (double)whole} : NULL_CELL;
}

/* Null for no text, and for an empty one. */
static inline struct cell text_cell(const char *text)
{
    bool is_text = text && *text;

    return (struct cell){is_text ? CELL_TEXT : CELL_NULL, .text = is_text ? text : NULL};
}

/* Null for a negative number, which the event model has for what is unknown. */
static inline struct cell known_cell(int64_t value)
{
    return value < 0 ? NULL_CELL : INTEGER_CELL(value);
}

static inline struct cell cell_if(bool is_known, struct cell cell)
{
    return is_known ? cell : NULL_CELL;
}

static inline bool cell_has_text(const struct cell *cell)
{
    return cell->type >= CELL_TEXT;
}

#endif
