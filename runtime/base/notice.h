/* Messages for the user, on stderr. */
#ifndef RANKWEAVE_BASE_NOTICE_H
#define RANKWEAVE_BASE_NOTICE_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    ERROR_SIZE = 4608 /* room for a path and a sentence */
};

#define OUT_OF_MEMORY "out of memory"

/* Prints "rankweave: ", the text and a newline in one write, so that lines of different ranks do
 * not mix. Control characters in the text are shown as '?'. It keeps errno and raises no signal. */
void notice(const char *format, ...) PRINTF_LIKE(1);
/* The same, but false if no stream took the line. */
MUST_CHECK bool notice_try(const char *format, ...) PRINTF_LIKE(1);

/* Inside a program, descriptor 2 may have become a data file. This gives the descriptor to write
 * to, or -1. */
typedef int notice_stream(void);

/* For a module that is not linked to the recorder. */
void notice_choose_stream(notice_stream *stream) PRIVATE_EXPORT(notice_choose_stream);
#define NOTICE_CHOOSE_STREAM_ENTRY "rankweave_private_notice_choose_stream"

/* Writes `word` so that it can be pasted into a shell, and returns `quoted`. */
const char *shell_quote(const char *word, char *quoted, size_t size);

/* Replaces, in place, every character that could command a terminal. */
void make_printable(char *text);

#endif
