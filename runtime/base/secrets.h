/* Hides the tokens and passwords in a command line, which goes into traces that people share. */
#ifndef RANKWEAVE_BASE_SECRETS_H
#define RANKWEAVE_BASE_SECRETS_H

#include <stddef.h>

#define SECRET_MASK "***"

/* Copies one argument to `masked`, as far as it fits, with SECRET_MASK in place of each secret.
 * `previous` is the argument before it, or "". An argument may be a whole script, a URL or JSON. */
void secrets_mask(const char *previous, const char *argument, char *masked, size_t size);

#endif
