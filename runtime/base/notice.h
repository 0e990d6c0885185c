/* Messages for the user, on stderr. */
#ifndef RANKWEAVE_BASE_NOTICE_H
#define RANKWEAVE_BASE_NOTICE_H

#include "base/compiler.h"

#include <stddef.h>

enum {
    ERROR_SIZE = 4608 /* room for a path and a sentence */
};

#define OUT_OF_MEMORY "out of memory"

/* Prints "rankweave: ", the text and a newline in one write, so that lines of different ranks do
 * not mix. Control characters in the text are shown as '?'. Keeps errno. */
void notice(const char *format, ...) PRINTF_LIKE(1);

/* Writes `word` so that it can be pasted into a shell, and returns `quoted`. */
const char *shell_quote(const char *word, char *quoted, size_t size);

/* Replaces, in place, every character that could command a terminal. */
void make_printable(char *text);

#endif
