/* Where our messages go: to the stderr that the process started with, and never to a file that the
 * program has since opened as descriptor 2. */
#ifndef RANKWEAVE_RECORD_ERROR_STREAM_H
#define RANKWEAVE_RECORD_ERROR_STREAM_H

#include "base/compiler.h"

/* A descriptor of that stream, or -1 if the process has none left. */
int error_stream_now(void) PRIVATE_EXPORT(error_stream_now);

#endif
