#include "record/export/open_array.h"

#include "base/files.h"

#include <errno.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    WINDOW_SIZE = 1024
};

/* Follows the array's items, from a place between two of them. */
struct walk {
    uint64_t depth;
    bool in_string, is_escaped, is_closed;
    bool is_lost; /* the text is no such items */
    char previous;
    uint64_t end; /* of the last whole item, or 0 */
};

static void step(struct walk *walk, char character, uint64_t offset)
{
    if (walk->in_string) {
        walk->in_string = walk->is_escaped || character != '"';
        walk->is_escaped = !walk->is_escaped && character == '\\';
    } else if (walk->depth) {
        /* An item that another follows before it has ended is no mere tail to take off. */
        walk->is_lost = character == '{' && walk->depth == 1 && walk->previous != ':';
        walk->in_string = character == '"';
        walk->depth += character == '{' || character == '[';
        if ((character == '}' || character == ']') && !--walk->depth)
            walk->end = offset + 1;
    } else if (!strchr(BLANKS ",",
                       character)) { /* which also skips the NULs that a host's crash leaves */
        walk->is_lost = walk->is_closed || (character != '{' && character != ']');
        walk->is_closed = character == ']';
        walk->depth = character == '{';
    }
    if (!strchr(BLANKS, character))
        walk->previous = character;
}

static bool walk_over(int fd, uint64_t from, uint64_t to, struct walk *walk)
{
    char window[WINDOW_SIZE];

    *walk = (struct walk){0};
    while (from < to && !walk->is_lost) {
        size_t size = MIN(to - from, sizeof window);

        if (file_read(fd, window, size, from) != size)
            return false;
        for (size_t i = 0; i < size && !walk->is_lost; i++)
            step(walk, window[i], from++);
    }
    return true;
}

/* The offset of the last brace before `end` that starts a line, or else `first`. */
static uint64_t last_line_of_event(int fd, uint64_t first, uint64_t end)
{
    char window[WINDOW_SIZE];

    for (size_t size; end > first + 1; end -= size - 1) {
        size = MIN(end - first, sizeof window);
        if (file_read(fd, window, size, end - size) != size)
            break;
        for (size_t i = size - 1; i; i--)
            if (window[i] == '{' && window[i - 1] == '\n')
                return end - size + i;
    }
    return first;
}

/* Our events start a line each, so the last two lines do. Other layouts are read from the start. */
static int find_last_event(int fd, uint64_t first, uint64_t *end)
{
    uint64_t line = last_line_of_event(fd, first, *end);
    struct walk walk;

    if (!walk_over(fd, line, *end, &walk))
        return EIO;
    if (!walk.is_lost && !walk.end &&
        !walk_over(fd, last_line_of_event(fd, first, line), *end, &walk))
        return EIO;
    if ((walk.is_lost || !walk.end) && !walk_over(fd, first, *end, &walk))
        return EIO;
    *end = walk.end;
    /* Half an event is taken off only where events are appended line by line. */
    return walk.is_lost || !walk.end || (walk.depth && line == first) ? EINVAL : 0;
}

/* Whether the file is blank, an array with nothing in it, or a part of our own opening. */
static bool holds_nothing(const char *start, uint64_t size)
{
    size_t length = strspn(start, BYTE_ORDER_MARK BLANKS);

    if (start[length] == '[')
        length += 1 + strspn(start + length + 1, BLANKS "]");
    return length == size || (size < strlen(ARRAY_OPENING) && !memcmp(start, ARRAY_OPENING, size));
}

int open_array_find_end(int fd, uint64_t *end)
{
    char start[256] = "";
    size_t size = MIN(*end, sizeof start - 1);

    if (file_read(fd, start, size, 0) != size)
        return EIO;
    if (holds_nothing(start, *end)) {
        *end = 0;
        return 0;
    }
    const char *bracket = start + strspn(start, BYTE_ORDER_MARK BLANKS);

    if (*bracket != '[' || bracket[1 + strspn(bracket + 1, BLANKS)] != '{')
        return EINVAL;
    return find_last_event(fd, (uint64_t)(bracket + 1 - start), end);
}
