#include "spool/reader/file_calls.h"

#include "spool/format/file_format.h"

/* Days. Only damage makes a call longer. */
#define TICKS_LIMIT (UINT64_C(1) << 50)

void file_calls_begin(struct spool_reader *self, const struct record *record)
{
    struct file_calls_record calls;
    /* A reader that stops early must not be left with half of a slice. */
    uint64_t room_ticks = self->reader.process.until_ticks - 1 - record->ticks;

    record_payload(record, &calls, sizeof calls);
    decoder_emit(&self->decoder, EVENT_BEGIN)->site = calls.site % SITE_LIMIT;
    cursor_revisit(&self->cursor,
                   record->ticks + MIN(MIN(wide_value(calls.ticks), TICKS_LIMIT), room_ticks));
}

void file_calls_end(struct spool_reader *self, const struct record *record)
{
    struct file_calls_record calls;
    details_buffer *draft = &self->notes.draft;

    record_payload(record, &calls, sizeof calls);
    const char *path = file_path_of_file(&self->file.definitions.paths, calls.file);
    enum site_kind kind = process_meaning(&self->reader.process, calls.site).kind;
    bool moves_data = kind == KIND_FILE_READ || kind == KIND_FILE_WRITE;

    draft->count = 0;
    self->notes.out_of_memory |=
        (path && !details_add_string(draft, PATH_KEY, path)) ||
        !details_add_integer(draft, CALLS_KEY, calls.calls) ||
        (moves_data && !details_add_integer(draft, BYTES_KEY, (int64_t)wide_value(calls.bytes))) ||
        (calls.failed && !details_add_integer(draft, FAILED_KEY, calls.failed));
    note_decoder_attach(&self->notes, decoder_emit(&self->decoder, EVENT_END), details_in(draft));
}
