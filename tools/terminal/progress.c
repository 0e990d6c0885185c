#include "terminal/progress.h"

#include "base/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char full[] = "##############################";
static int shown_percent = -1;

bool terminal_takes_escapes(int fd)
{
    const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");

    return isatty(fd) && terminal && *terminal && strcmp(terminal, "dumb") != 0 &&
           !(no_color && *no_color);
}

bool progress_is_shown(void)
{
    return terminal_takes_escapes(STDERR_FILENO);
}

/* The cursor goes back to the start, so that a message replaces the bar. */
void progress_show(const char *activity, double done)
{
    int percent = (int)(100 * MIN(MAX(done, 0), 1)), width = sizeof full - 1;

    if (percent == shown_percent || !progress_is_shown())
        return;
    shown_percent = percent;
    fprintf(stderr, "%s [%-*.*s] %3d%%\033[K\r", activity, width, percent * width / 100, full,
            percent);
}

void progress_clear(void)
{
    if (shown_percent >= 0)
        fputs("\033[K", stderr);
    shown_percent = -1;
}
