#include "trace/formats/native/native_reader.h"

#include "base/compiler.h"
#include "spool/reader/definitions.h"
#include "trace/formats/native/decoder.h"
#include "trace/model/guessed_requests.h"
#include "trace/model/names.h"

#include <string.h>

struct native_reader {
    struct reader reader;
    const struct native_file *file;
    const struct native_rank *rank;
    size_t first_entry, end_entry; /* those to read */
    uint64_t damage_at_open;

    struct decoder decoder;
    size_t next_entry;
    bool is_adrift; /* blocks were skipped, so what we hold open is no longer right */
    bool starts_midway;
    bool reopens;
    uint32_t *depths; /* by thread */
    size_t closing_thread;
    int64_t latest_ns;
    struct guessed_requests *guesses;
};

static bool read_block(struct native_reader *self, const struct native_index_entry *entry,
                       byte_list *columns, size_t column_count)
{
    enum block_result result = native_file_read(self->file, entry, columns, column_count);

    self->reader.out_of_memory |= result == BLOCK_NO_MEMORY;
    if (result == BLOCK_DAMAGED)
        process_note_damage(&self->reader.process, entry->offset);
    return result == BLOCK_INTACT;
}

static bool follows_a_gap(const struct native_reader *self, size_t index)
{
    const struct native_index_entry *entry = &self->file->entries.items[index];

    return entry->block.sequence != (index > self->rank->first ? entry[-1].block.sequence + 1 : 0);
}

/* Joins the blocks of one type, as far as they are intact. */
static void read_stream(struct native_reader *self, enum native_block_type type, byte_list *bytes)
{
    for (size_t i = self->rank->first; i < self->rank->end; i++) {
        const struct native_index_entry *entry = &self->file->entries.items[i];
        if (entry->block.type == type &&
            ((bytes->count && follows_a_gap(self, i)) || !read_block(self, entry, bytes, 1)))
            return;
    }
}

static void read_definitions(struct native_reader *self)
{
    struct definitions definitions = {.process = &self->reader.process, .is_of_trace = true};
    struct native_definition head;
    byte_list bytes = {0};

    read_stream(self, NATIVE_DEFINITIONS, &bytes);
    definitions.id_limit = bytes.count + (1 << 16);
    for (size_t at = 0; bytes.count - at >= sizeof head; at += head.size) {
        memcpy(&head, bytes.items + at, sizeof head);
        at += sizeof head;
        if (head.size > bytes.count - at || head.size < block_head_size(head.type))
            break;
        unsigned char *after = bytes.items + at + head.size, kept = *after;
        *after = '\0';
        self->reader.out_of_memory |=
            definitions_add(&definitions, head.type, (char *)bytes.items + at, head.size) ==
            DEFINITION_NO_MEMORY;
        *after = kept;
    }
    code_free(&definitions.code);
    ARRAY_FREE(bytes);
}

static void read_outcome(struct native_reader *self)
{
    struct process *process = &self->reader.process;
    byte_list bytes = {0};

    read_stream(self, NATIVE_CLOCK, &bytes);
    process->clock_description = bytes.count ? strndup((char *)bytes.items, bytes.count) : NULL;
    memset(process->outcome.coordinates, 0xff, sizeof process->outcome.coordinates);
    process->outcome.clock_error_ns = UNKNOWN;
    for (size_t i = self->rank->first; i < self->rank->end; i++) {
        const struct native_index_entry *entry = &self->file->entries.items[i];
        bytes.count = 0;
        if (entry->block.type == NATIVE_OUTCOME && read_block(self, entry, &bytes, 1))
            memcpy(&process->outcome, bytes.items, MIN(bytes.count, sizeof process->outcome));
    }
    ARRAY_FREE(bytes);
}

static bool read_description(struct native_reader *self)
{
    struct process *process = &self->reader.process;
    const struct native_index_entry *entries = self->file->entries.items;
    size_t threads = 0;

    read_definitions(self);
    if (self->file->version == 1)
        find_nccl_comms_by_name(process);
    read_outcome(self);
    for (size_t i = self->rank->first; i < self->rank->end; i++) {
        threads = MAX(threads, entries[i].block.threads);
        if (follows_a_gap(self, i))
            process_note_damage(process, entries[i].offset);
    }
    process->is_cut_short = !self->rank->is_complete;
    if (process->is_cut_short)
        process_note_damage(process, entries[self->rank->end - 1].offset);
    process->rank = self->rank->rank;
    process->world_size = self->file->world_size;
    process->is_final = true;
    process->end_ns = MAX(MIN(self->rank->last_ns, INT64_C(1) << 59), 0);
    /* Only damage to the definitions leaves threads without one. */
    threads = MIN(threads, process->threads.count + (1 << 12));
    return !self->reader.out_of_memory && ARRAY_EXTEND(process->threads, threads);
}

static bool load_next_block(struct native_reader *self)
{
    while (self->next_entry < self->end_entry) {
        const struct native_index_entry *entry = &self->file->entries.items[self->next_entry];
        self->is_adrift |= follows_a_gap(self, self->next_entry++);
        if (entry->block.type < NATIVE_EVENTS ||
            (entry->block.type == NATIVE_MORE_EVENTS && self->is_adrift))
            continue;
        decoder_reset(&self->decoder);
        if (read_block(self, entry, self->decoder.columns, COLUMN_COUNT)) {
            decoder_start(&self->decoder);
            return true;
        }
        self->is_adrift = true;
    }
    decoder_free(&self->decoder);
    decoder_reset(&self->decoder);
    return false;
}

static bool close_one_slice(struct native_reader *self, struct event *event)
{
    for (; self->closing_thread < self->decoder.thread_count; self->closing_thread++) {
        if (!self->depths[self->closing_thread])
            continue;
        *event =
            event_at(self->latest_ns + NATIVE_CLOSE_NS, (uint32_t)self->closing_thread, EVENT_END);
        event->flags = EVENT_UNFINISHED;
        return true;
    }
    self->closing_thread = 0;
    return false;
}

/* Returns how many; 0 at the end. Details lie in their block, so all are of one block. */
static size_t next_events(struct native_reader *self, struct event *event, size_t room)
{
    for (;;) {
        if (self->is_adrift) {
            if (close_one_slice(self, event))
                return 1;
            self->is_adrift = false;
            self->reopens = true;
        }
        if (self->reopens && decoder_next_reopened(&self->decoder, event)) {
            /* After damage, these are second parts of slices that we have just closed. */
            if (self->latest_ns != INT64_MIN && self->reader.process.damaged_blocks)
                event->time_ns = MAX(event->time_ns, self->latest_ns + NATIVE_CLOSE_NS);
            return 1;
        }
        self->reopens = false;
        size_t count = decoder_read(&self->decoder, event, room);

        if (LIKELY(count || self->decoder.out_of_memory))
            return count;
        if (self->decoder.is_invalid) {
            process_note_damage(&self->reader.process,
                                self->file->entries.items[self->next_entry - 1].offset);
            self->is_adrift = true;
        }
        self->reopens = self->starts_midway;
        self->starts_midway = false;
        if (!load_next_block(self))
            return close_one_slice(self, event);
    }
}

/* An arrow from beyond where its sender is cut off would lack its start. */
static bool send_is_lost(const struct native_reader *self, const struct event *receive)
{
    const struct native_rank *sender = native_file_rank(self->file, receive->peer);

    return !sender || (!sender->is_complete && receive->sent_ns > sender->last_ns);
}

/* Leaves out the ends that have no begin. Returns how many events are left. */
static size_t follow_nesting(struct native_reader *self, struct event *events, size_t count)
{
    struct event *kept = events;
    uint32_t *depths = self->depths;
    int64_t latest_ns = self->latest_ns;

    for (const struct event *event = events; event < events + count; event++) {
        if (event->kind == EVENT_BEGIN) {
            depths[event->thread]++;
        } else if (event->kind == EVENT_END) {
            if (UNLIKELY(!depths[event->thread]))
                continue;
            depths[event->thread]--;
        }
        latest_ns = MAX(latest_ns, event->time_ns);
        if (UNLIKELY(kept != event))
            *kept = *event;
        kept++;
    }
    self->latest_ns = latest_ns;
    return (size_t)(kept - events);
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct native_reader *self = (struct native_reader *)reader;
    size_t count, kept = 0;

    while (!kept && (count = next_events(self, events, room)))
        kept = follow_nesting(self, events, count);
    for (size_t i = 0; UNLIKELY(self->file->lacks_index) && i < kept; i++)
        if (events[i].flags & EVENT_HAS_ARROW && send_is_lost(self, &events[i]))
            events[i].flags &= (uint16_t)~EVENT_HAS_ARROW;
    reader->out_of_memory |= self->decoder.out_of_memory;
    return kept;
}

static size_t read_version_1(struct reader *reader, struct event *events, size_t room)
{
    return guessed_requests_read(&((struct native_reader *)reader)->guesses, reader, read_events,
                                 events, room);
}

static void start_over(struct reader *reader)
{
    struct native_reader *self = (struct native_reader *)reader;

    guessed_requests_free(&self->guesses);
    memset(self->depths, 0, self->decoder.thread_count * sizeof *self->depths);
    reader->process.damaged_blocks = self->damage_at_open;
    self->next_entry = self->first_entry;
    self->closing_thread = 0;
    self->latest_ns = INT64_MIN;
    self->reopens = false;
    self->is_adrift = false;
    self->starts_midway = self->first_entry > self->rank->first;
    decoder_reset(&self->decoder);
}

/* When the earliest call began that is open at the start of a block of events; INT64_MAX if there
 * is none. False if the block cannot be read, which counts as damage only once it is needed. */
static bool peek_at_open_calls(struct native_reader *self, size_t index, int64_t *begin_ns)
{
    struct event begin;

    decoder_reset(&self->decoder);
    enum block_result result = native_file_read(self->file, &self->file->entries.items[index],
                                                self->decoder.columns, COLUMN_COUNT);
    self->reader.out_of_memory |= result == BLOCK_NO_MEMORY;
    if (result == BLOCK_INTACT)
        decoder_start(&self->decoder);
    for (*begin_ns = INT64_MAX;
         result == BLOCK_INTACT && decoder_next_reopened(&self->decoder, &begin);)
        if (process_meaning(&self->reader.process, begin.site).library)
            *begin_ns = MIN(*begin_ns, begin.time_ns);
    decoder_free(&self->decoder);
    return result == BLOCK_INTACT;
}

/* What a call does may be told anywhere within it, so those at the edges are read whole. */
static void widen_to_whole_calls(struct native_reader *self, int64_t to_ns)
{
    const struct native_index_entry *entries = self->file->entries.items;
    int64_t first_call_ns = INT64_MAX, call_ns;

    if (entries[self->first_entry].block.type == NATIVE_EVENTS)
        peek_at_open_calls(self, self->first_entry, &first_call_ns);
    for (size_t i = self->first_entry; first_call_ns < INT64_MAX && i-- > self->rank->first;) {
        if (entries[i].block.type != NATIVE_EVENTS)
            continue;
        if (!peek_at_open_calls(self, i, &call_ns))
            break;
        self->first_entry = i;
        if (call_ns > first_call_ns)
            break;
    }
    for (size_t i = self->end_entry; i < self->rank->end; i++) {
        if (entries[i].block.type < NATIVE_EVENTS)
            continue;
        if (entries[i].block.type == NATIVE_EVENTS &&
            (!peek_at_open_calls(self, i, &call_ns) || call_ns > to_ns))
            break;
        self->end_entry = i + 1;
    }
}

/* Reads one block past the range, so that what is open at its end is seen to go on. */
static void narrow(struct reader *reader, int64_t from_ns, int64_t to_ns)
{
    struct native_reader *self = (struct native_reader *)reader;
    bool has_reached_range = false;

    for (size_t i = self->rank->first; i < self->rank->end; i++) {
        const struct native_block *block = &self->file->entries.items[i].block;
        if (block->type < NATIVE_EVENTS)
            continue;
        if (!has_reached_range && block->type == NATIVE_EVENTS)
            self->first_entry = i;
        has_reached_range |= block->last_ns >= from_ns;
        self->end_entry = i + 1;
        if (block->first_ns > to_ns)
            break;
    }
    widen_to_whole_calls(self, to_ns);
    start_over(reader);
}

static void close_reader(struct reader *reader)
{
    struct native_reader *self = (struct native_reader *)reader;

    decoder_free(&self->decoder);
    guessed_requests_free(&self->guesses);
    process_free(&reader->process);
    free(self->depths);
    free(self);
}

struct reader *native_reader_open(const struct native_file *file, const struct native_rank *rank)
{
    struct native_reader *self = calloc(1, sizeof *self);

    if (!self)
        return NULL;
    self->reader = (struct reader){.read = file->version > 1 ? read_events : read_version_1,
                                   .rewind = start_over,
                                   .narrow = narrow,
                                   .close = close_reader};
    self->file = file;
    self->rank = rank;
    self->first_entry = rank->first;
    self->end_entry = rank->end;
    if (!read_description(self) ||
        !(self->depths = calloc(self->reader.process.threads.count + 1, sizeof *self->depths))) {
        close_reader(&self->reader);
        return NULL;
    }
    self->decoder.thread_count = self->reader.process.threads.count;
    self->damage_at_open = self->reader.process.damaged_blocks;
    start_over(&self->reader);
    return &self->reader;
}
