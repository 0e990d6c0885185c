/* Details that hold microseconds, such as an imported event's times on its thread's CPU clock. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_TIME_FIELDS_H
#define RANKWEAVE_TRACE_JSON_TEXT_TIME_FIELDS_H

#include "base/details.h"

#define THREAD_TIME_KEY "tts"
#define THREAD_DURATION_KEY "tdur"

/* False if it holds no time. */
bool detail_read_microseconds(const struct detail *detail, int64_t *time_ns);
/* The last field with this key. Negative if there is none, or it holds no time. */
int64_t time_field_ns(const struct details *details, const char *key);
/* Adds nothing for a negative time. Fails as details_add() does. */
MUST_CHECK bool time_field_add(details_buffer *buffer, const char *key, int64_t time_ns);

#endif
