/* A spool reader's part in notes, in the arguments of spans, and in what has been drained. */
#ifndef RANKWEAVE_SPOOL_READER_OWN_RECORDS_H
#define RANKWEAVE_SPOOL_READER_OWN_RECORDS_H

#include "base/compiler.h"
#include "spool/reader/reader_state.h"

static inline struct thread_notes *notes_of(struct spool_reader *self,
                                            const struct nesting *nesting)
{
    return &self->thread_notes[nesting - self->threads];
}

/* NULL if the innermost span has none. */
ALWAYS_INLINE struct span_arguments *innermost_arguments(struct thread_notes *notes,
                                                         const struct nesting *nesting)
{
    return notes->open.count && notes->open.items[notes->open.count - 1].depth == nesting->spans
               ? &notes->open.items[notes->open.count - 1]
               : NULL;
}

void decode_note(struct spool_reader *self, struct nesting *nesting, const struct record *record);
/* For a record from before the program last drained its thread. Spans that were open then stay. */
bool was_drained(struct spool_reader *self, struct nesting *nesting, const struct record *record);
void forget_notes(struct spool_reader *self);

#endif
