#include "trace/symbols/shortage.h"

#include <errno.h>

static bool has_occurred;

void shortage_start(void)
{
    has_occurred = false;
    errno = 0;
}

void shortage_note(void)
{
    has_occurred |= errno == ENOMEM;
}

bool shortage_has_occurred(void)
{
    shortage_note();
    return has_occurred;
}
