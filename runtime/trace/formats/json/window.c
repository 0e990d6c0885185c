#include "trace/formats/json/window.h"

#include "base/compiler.h"
#include "trace/formats/json/utf8.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP = 128 << 10,
    UTF16_STEP = 2048
};

static char *put_utf16(struct text_window *window, char *at, const unsigned char *bytes,
                       size_t size)
{
    bool is_big = window->encoding == ENCODING_UTF16_BIG;

    for (size_t i = 0; i + 1 < size; i += 2) {
        uint32_t unit = (uint32_t)bytes[i + !is_big] << 8 | bytes[i + is_big];
        uint32_t high = window->high_surrogate;

        window->high_surrogate = is_high_surrogate(unit) ? unit : 0;
        if (high && is_low_surrogate(unit))
            unit = join_surrogates(high, unit);
        else if (high)
            at = put_utf8(at, high); /* which the scanner repairs and reports */
        if (!window->high_surrogate)
            at = put_utf8(at, unit);
    }
    return at;
}

/* JSON starts with ASCII, so UTF-16 shows even without a mark. */
static char *read_start(struct text_window *window, char *at)
{
    unsigned char bytes[4] = {0};
    size_t size = source_read(&window->source, bytes, sizeof bytes);

    window->holds_end = size < sizeof bytes;
    if (size >= 2 && (!bytes[1] || !memcmp(bytes, "\xff\xfe", 2)))
        window->encoding = ENCODING_UTF16_LITTLE;
    else if (size >= 2 && (!bytes[0] || !memcmp(bytes, "\xfe\xff", 2)))
        window->encoding = ENCODING_UTF16_BIG;
    else
        window->encoding = ENCODING_UTF8;
    char *end = window->encoding == ENCODING_UTF8 ? mempcpy(at, bytes, size)
                                                  : put_utf16(window, at, bytes, size);
    if (end - at >= 3 && !memcmp(at, "\xef\xbb\xbf", 3))
        window->at += 3;
    return end;
}

/* Adds at most STEP bytes. */
static char *read_more(struct text_window *window, char *at)
{
    if (window->encoding == ENCODING_UNKNOWN)
        return read_start(window, at);
    if (window->encoding == ENCODING_UTF8) {
        size_t size = source_read(&window->source, at, STEP);

        window->holds_end = size < STEP;
        return at + size;
    }
    unsigned char bytes[UTF16_STEP];
    size_t size = source_read(&window->source, bytes, sizeof bytes);

    window->holds_end = size < sizeof bytes;
    return put_utf16(window, at, bytes, size);
}

void text_window_fill(struct text_window *window, size_t size)
{
    size_t kept = window->text ? text_window_size(window) : 0;
    size_t capacity = size + STEP + 2 * WINDOW_PADDING;

    if (window->holds_end || kept >= size)
        return;
    if (window->text) {
        window->dropped = text_window_offset(window, window->at);
        memmove(window->text, window->at, kept);
    }
    char *text = capacity > window->capacity ? realloc(window->text, capacity) : window->text;
    if (text) {
        window->text = text;
        window->capacity = MAX(window->capacity, capacity);
    } else {
        window->source.error = ENOMEM;
        window->holds_end = true;
    }
    if (!window->text)
        return;
    char *end = window->text + kept;

    window->at = window->text;
    while (!window->holds_end && (size_t)(end - window->at) < size)
        end = read_more(window, end);
    window->end = memset(end, 0, WINDOW_PADDING);
}

void text_window_close(struct text_window *window)
{
    source_close(&window->source);
    free(window->text);
}
