/* Pairs the pushes and pops of ranges. They nest on a stack of their own, and not with the spans of
 * their thread, so each becomes an unordered slice. */
#ifndef RANKWEAVE_SPOOL_READER_RANGES_H
#define RANKWEAVE_SPOOL_READER_RANGES_H

#include "spool/reader/notes.h"

void ranges_push(struct note_decoder *decoder, const struct record *record, uint64_t stack);
/* Makes `event` the slice. False if the stack is empty. */
bool ranges_pop(struct note_decoder *decoder, const struct record *record, uint64_t stack,
                struct event *event);
/* The same for a range that was never popped, until there is none. It empties the room. */
bool ranges_abandon(struct note_decoder *decoder, uint64_t ticks, struct event *event);

#endif
