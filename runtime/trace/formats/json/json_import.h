/* Recognises a JSON trace, and reads it into an import. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_JSON_IMPORT_H
#define RANKWEAVE_TRACE_FORMATS_JSON_JSON_IMPORT_H

#include "trace/formats/json/json_reader.h"

/* These look at the first bytes of a text. */
bool json_may_start_with(const char *start, size_t size);
bool json_starts_like_ours(const char *start, size_t size);

/* The `import` of formats.h. */
MUST_CHECK enum json_outcome json_import(int fd, const char *path, struct import *import,
                                         const struct json_handler *observer,
                                         struct json_findings *findings, char error[ERROR_SIZE]);

#endif
