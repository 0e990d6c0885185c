#include "spool/reader/own_records.h"

static void decode_arguments(struct spool_reader *self, struct nesting *nesting,
                             const struct record *record)
{
    struct thread_notes *notes = notes_of(self, nesting);

    if (!nesting->spans || nesting->spans_too_deep)
        return;
    self->has_arguments = true;
    if (innermost_arguments(notes, nesting) ||
        ARRAY_PUSH(notes->open, (struct span_arguments){.depth = nesting->spans}))
        note_decoder_add_arguments(&self->notes, record,
                                   &notes->open.items[notes->open.count - 1].details);
    else
        self->notes.out_of_memory = true;
}

void decode_note(struct spool_reader *self, struct nesting *nesting, const struct record *record)
{
    struct call_decoder *decoder = &self->decoder;

    if (note_type_of(record) == NOTE_ARGUMENTS)
        decode_arguments(self, nesting, record);
    else if (note_type_of(record) < NOTE_SLICE || self->reads_unordered_events)
        decoder->next += note_decode(&self->notes, record, decoder->time_ns, decoder->next);
}

bool was_drained(struct spool_reader *self, struct nesting *nesting, const struct record *record)
{
    const struct drain_mark *mark = &self->file.own.marks.items[record->thread];
    uint64_t *depth = &notes_of(self, nesting)->spans_drained;
    struct event unused[NOTE_EVENT_LIMIT];

    switch (record->kind) {
    case RECORD_BEGIN:
        if (!*depth &&
            (process_meaning(&self->reader.process, record->site).kind == KIND_OWN_WORK ||
             (nesting->spans < mark->open_ticks.count &&
              mark->open_ticks.items[nesting->spans] == record->ticks)))
            return false;
        return ++*depth;
    case RECORD_END:
        return *depth && (*depth)--;
    case RECORD_NOTE:
        if (note_type_of(record) == NOTE_ARGUMENTS)
            return *depth;
        /* Pools must still add up. */
        size_t used = self->notes.used;
        note_decode(&self->notes, record, 0, unused);
        self->notes.used = used;
        return true;
    default:
        return false;
    }
}

void forget_notes(struct spool_reader *self)
{
    for (size_t i = 0; self->thread_notes && i < self->reader.process.threads.count; i++) {
        struct thread_notes *notes = &self->thread_notes[i];

        while (notes->open.count--)
            free(notes->open.items[notes->open.count].details.items);
        ARRAY_FREE(notes->open);
        notes->spans_drained = 0;
    }
    note_decoder_free(&self->notes);
}
