#ifndef RANKWEAVE_BASE_LOADED_LIBRARIES_H
#define RANKWEAVE_BASE_LOADED_LIBRARIES_H

#include <stdbool.h>

/* Whether a loaded file's name starts so. Unlike dlopen(), this is safe while the process exits,
 * when opening a library would run its constructors again. */
bool library_is_loaded(const char *start_of_name);

#endif
