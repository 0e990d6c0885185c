/* Remembers that memory ran out while a name was looked up. elfutils then answers as if the file
 * lacked the name, and only errno tells the two apart. The caller serialises all calls. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_SHORTAGE_H
#define RANKWEAVE_TRACE_SYMBOLS_SHORTAGE_H

#include <stdbool.h>

void shortage_start(void);
/* Call this before anything that may overwrite errno. */
void shortage_note(void);
/* Since the start. */
bool shortage_has_occurred(void);

#endif
