/* A progress bar on stderr, if that is a terminal. */
#ifndef RANKWEAVE_TERMINAL_PROGRESS_H
#define RANKWEAVE_TERMINAL_PROGRESS_H

#include <stdbool.h>

/* False for a pipe or a file, for a dumb or unnamed terminal, and under NO_COLOR. */
bool terminal_takes_escapes(int fd);

bool progress_is_shown(void);
/* `done` goes from 0 to 1. Only one thread may call these. */
void progress_show(const char *activity, double done);
void progress_clear(void);

#endif
