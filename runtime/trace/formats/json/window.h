/* A sliding window on a source's text, in UTF-8 and without a byte order mark. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_WINDOW_H
#define RANKWEAVE_TRACE_FORMATS_JSON_WINDOW_H

#include "trace/formats/json/parse_ahead.h"

#include <iconv.h>
#include <stdint.h>

enum {
    WINDOW_PADDING = 32,        /* NULs after the end, so that scanning needs no other bound */
    WINDOW_LOOKAHEAD = 32 << 10 /* holds nearly every event */
};

/* Starts zeroed but for the source. */
struct text_window {
    struct source source;
    struct parse_ahead *ahead; /* NULL, or what reads the source from now on; the window frees it */
    const char *at, *end;      /* what lies before `at` may be dropped */
    bool holds_end;            /* of the whole text */

    char *text;
    size_t capacity;
    uint64_t dropped;
    bool has_started, is_utf16;
    iconv_t from_utf16;
    char unconverted[4]; /* the start of a UTF-16 character whose end is still to be read */
    size_t unconverted_size;
};

/* The size of the byte order mark with which a text in that encoding starts, or 0. */
size_t utf8_mark_size(const char *start, size_t size);
size_t utf16_mark_size(const char *start, size_t size);

/* Makes `size` bytes from `at` available, or all that are left. It moves the text. After a
 * failure, which sets the source's error, the text seems to end. */
void text_window_fill(struct text_window *window, size_t size);
void text_window_close(struct text_window *window);

static inline size_t text_window_size(const struct text_window *window)
{
    return (size_t)(window->end - window->at);
}

static inline void text_window_look_ahead(struct text_window *window)
{
    if (text_window_size(window) < WINDOW_LOOKAHEAD)
        text_window_fill(window, WINDOW_LOOKAHEAD);
}

static inline uint64_t text_window_offset(const struct text_window *window, const char *at)
{
    return window->dropped + (uint64_t)(at - window->text);
}

#endif
