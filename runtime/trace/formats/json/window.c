#include "trace/formats/json/window.h"

#include "base/compiler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP = AHEAD_BLOCK_SIZE,
    UTF16_STEP = 2048
};

size_t utf8_mark_size(const char *start, size_t size)
{
    return size >= 3 && !memcmp(start, "\xef\xbb\xbf", 3) ? 3 : 0;
}

size_t utf16_mark_size(const char *start, size_t size)
{
    return size >= 2 && (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2)) ? 2 : 0;
}

static char *read_start(struct text_window *window, char *at)
{
    size_t size = source_read(&window->source, at, 3);

    window->has_started = true;
    window->holds_end = size < 3;
    window->at += utf8_mark_size(at, size);
    if (!utf16_mark_size(at, size))
        return at + size;
    window->from_utf16 = iconv_open("UTF-8", "UTF-16");
    window->is_utf16 = (intptr_t)window->from_utf16 != -1;
    if (!window->is_utf16) {
        window->source.error = errno == EINVAL ? ENOTSUP : errno;
        window->holds_end = true;
    }
    memcpy(window->unconverted, at, window->unconverted_size = size);
    return at;
}

static char *read_utf16(struct text_window *window, char *at)
{
    char bytes[sizeof window->unconverted + UTF16_STEP], *next = bytes;
    char *fresh = mempcpy(bytes, window->unconverted, window->unconverted_size);
    size_t size = source_read(&window->source, fresh, UTF16_STEP), room = STEP;

    window->holds_end = size < UTF16_STEP;
    size += window->unconverted_size;
    if (iconv(window->from_utf16, &next, &size, &at, &room) == (size_t)-1 &&
        (errno != EINVAL || window->holds_end)) {
        window->source.damage = window->source.damage ?: "the UTF-16 text is damaged";
        window->holds_end = true;
        return at;
    }
    memcpy(window->unconverted, next, window->unconverted_size = size);
    return at;
}

/* Adds at most STEP bytes. */
static char *read_more(struct text_window *window, char *at)
{
    if (!window->has_started)
        return read_start(window, at);
    if (window->is_utf16)
        return read_utf16(window, at);
    size_t size = window->ahead ? parse_ahead_read(window->ahead, &window->source, at,
                                                   text_window_offset(window, at))
                                : source_read(&window->source, at, STEP);

    window->holds_end = size < STEP;
    return at + size;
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
    if (window->is_utf16)
        iconv_close(window->from_utf16);
    parse_ahead_free(window->ahead);
    source_close(&window->source);
    free(window->text);
}
