#include "spool/reader/checkpointer.h"

#include "spool/reader/own_records.h"
#include "spool/reader/spool_reader.h"

enum {
    BATCH = 256
};

struct checkpointer {
    struct spool_reader *reader;
    size_t thread_room; /* in the reader's lists by thread */
    struct checkpoint_saving saving;
    bool out_of_memory;
};

static bool has_failed(const struct checkpointer *self)
{
    return self->out_of_memory || self->saving.out_of_memory ||
           self->reader->reader.out_of_memory || self->reader->file.out_of_memory;
}

struct checkpointer *checkpointer_new(void)
{
    static char error[ERROR_SIZE];
    struct checkpointer *self = calloc(1, sizeof *self);

    if (self)
        self->reader = (struct spool_reader *)spool_reader_open_as_owner(-1, error);
    if (!self || !self->reader) {
        free(self);
        return NULL;
    }
    self->reader->is_summing = self->reader->keeps_reads_short = true;
    self->reader->leaves_threads_open = self->reader->reader.process.numbers_messages = true;
    return self;
}

void checkpointer_begin(struct checkpointer *self)
{
    struct spool_reader *reader = self->reader;
    struct requests *requests = &reader->decoder.requests;

    cursor_free(&reader->cursor);
    spool_file_forget_chunks(&reader->file);
    forget_notes(reader);
    /* The scout could look only as far as the last checkpoint's chunks went. */
    scout_free(&reader->decoder.posted.scout);
    for (size_t i = 0; i < requests->pool.count; i++)
        requests->pool.items[i].ending = (struct ending){0};
    self->saving = (struct checkpoint_saving){self->saving.numbers,
                                              .out_of_memory = self->saving.out_of_memory};
}

/* Runs of polls and of calls on files are counted up in place, for as long as nothing follows. */
static uint32_t settled_words(const uint32_t *words, uint32_t used)
{
    uint32_t settled = 0;

    for (uint32_t at = 0; at < used;) {
        uint32_t code = words[at++] % CODE_LIMIT, kind = code < SITE_CODE_BASE ? code >> 4 : 0;

        at += kind ? code % RECORD_WORD_LIMIT : 0;
        at += kind == RECORD_NOTE && at < used ? words_of_details(words[at]) : 0;
        if (kind != RECORD_POLLS && kind != RECORD_FILE_CALLS && kind != RECORD_TIME)
            settled = MIN(at, used);
    }
    return settled;
}

void checkpointer_add_ring(struct checkpointer *self, const struct ring *ring)
{
    const struct spool_reader *reader = self->reader;
    const struct chunk_header *live = &ring->chunk;
    struct chunk chunk = {{live->thread, __atomic_load_n(&live->used, __ATOMIC_ACQUIRE),
                           live->sequence, live->base_ticks,
                           __atomic_load_n(&live->last_ticks, __ATOMIC_RELAXED)},
                          .offset = 0};
    struct chunk_header *header = &chunk.header;

    if (!header->used)
        return;
    /* Of a thread that has been idle since the last checkpoint, only the position is needed. */
    if (header->thread >= self->thread_room || !chunk_is_passed(&reader->file, &chunk) ||
        record_position(header->sequence, header->used) >
            reader->threads[header->thread].checkpoint_position) {
        header->used = settled_words(ring->words, header->used);
        if (!header->used || !(chunk.ring_copy = malloc(header->used * sizeof *ring->words))) {
            self->out_of_memory |= header->used != 0;
            return;
        }
        memcpy(chunk.ring_copy, ring->words, header->used * sizeof *ring->words);
    }
    checkpointer_add_chunk(self, chunk);
}

static bool make_room_for_threads(struct checkpointer *self)
{
    struct spool_reader *reader = self->reader;
    size_t needed = reader->reader.process.threads.count, known = self->thread_room;
    size_t room = 2 * needed;

    if (needed <= known)
        return true;
    struct nesting *threads = realloc(reader->threads, room * sizeof *threads);
    reader->threads = threads ?: reader->threads;
    struct thread_notes *notes = realloc(reader->thread_notes, room * sizeof *notes);
    reader->thread_notes = notes ?: reader->thread_notes;
    /* They pointed to the threads' calls, and only serve to mark events. */
    reader->decoder.transfers.count = 0;
    if (!threads || !notes) {
        reader->reader.process.threads.count = known;
        return false;
    }
    memset(threads + known, 0, (room - known) * sizeof *threads);
    memset(notes + known, 0, (room - known) * sizeof *notes);
    self->thread_room = room;
    return true;
}

bool checkpointer_read_definitions(struct checkpointer *self, int fd)
{
    self->reader->file.fd = fd;
    bool has_all = spool_file_read_definitions(&self->reader->file);

    self->out_of_memory |= !make_room_for_threads(self);
    return has_all || has_failed(self);
}

void checkpointer_add_chunk(struct checkpointer *self, struct chunk chunk)
{
    if (ARRAY_PUSH(self->reader->file.chunks, chunk))
        return;
    free(chunk.ring_copy);
    self->out_of_memory = true;
}

void checkpointer_aim_at(struct checkpointer *self, uint64_t ticks)
{
    struct spool_reader *reader = self->reader;
    struct spool_file *file = &reader->file;

    /* A thread's definition may be lost to damage. */
    for (size_t i = 0; i < file->chunks.count; i++)
        self->out_of_memory |= !ARRAY_EXTEND(reader->reader.process.threads,
                                             (size_t)file->chunks.items[i].header.thread + 1);
    self->out_of_memory |= !make_room_for_threads(self) || !spool_file_index_threads(file);
    reader->reader.process.until_ticks = ticks + 1;
    cursor_start(&reader->cursor, file);
}

bool checkpointer_read(struct checkpointer *self, int fd)
{
    struct spool_reader *reader = self->reader;
    struct event events[BATCH];

    if (has_failed(self))
        return true;
    reader->file.fd = fd;
    size_t count = reader->reader.read(&reader->reader, events, BATCH);
    self->out_of_memory |= !summing_take(&reader->summing, &reader->reader.process, events, count);
    return !count && !reader->has_more;
}

bool checkpointer_save(struct checkpointer *self)
{
    struct spool_reader *reader = self->reader;

    if (!has_failed(self) && !checkpoint_save_some(reader, &self->saving))
        return false;
    reader->file.checkpoint_ticks = reader->reader.process.until_ticks - 1;
    return true;
}

const number_list *checkpointer_result(const struct checkpointer *self)
{
    return has_failed(self) ? NULL : &self->saving.numbers;
}

uint64_t checkpointer_bytes_read(const struct checkpointer *self)
{
    return self->reader->file.bytes_read;
}

void checkpointer_free(struct checkpointer *self)
{
    if (!self)
        return;
    self->reader->reader.close(&self->reader->reader);
    ARRAY_FREE(self->saving.numbers);
    free(self);
}
