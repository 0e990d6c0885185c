#include "trace/sources/samples/samples_reader.h"

#include "base/compiler.h"
#include "spool/reader/reader_state.h"
#include "trace/sources/samples/catalog.h"

enum {
    FLAME_DEPTH_LIMIT = 250, /* Perfetto takes slices that nest more than 255 deep for an error */
    BATCH = 64
};

struct thread_state {
    enum sampler_kind state;
    uint32_t cpu;
    bool shows_state;
    ARRAY(const struct place *) stack; /* of its last sample */
    ARRAY(uint32_t) open_sites;
};

struct queued_event {
    struct event event;
    size_t details_offset;
};

struct samples_reader {
    struct reader reader;
    struct spool_file file; /* a shallow copy, which has only the sampler's chunks */
    struct cursor cursor;
    struct sample_catalog catalog;
    struct thread_state *states; /* by the catalog's threads */
    ARRAY(struct queued_event) queue;
    size_t taken;
    ARRAY(unsigned char) queued_details;
    details_buffer draft;
    int64_t now_ns;
    bool is_showing; /* false before a flight recorder's checkpoint */
    size_t threads_closed;
};

static void check(struct samples_reader *self, bool has_memory)
{
    self->reader.out_of_memory |= !has_memory;
}

/* It gets the details that have been drafted. */
static void emit(struct samples_reader *self, enum event_kind kind, uint32_t track, uint32_t site)
{
    const struct details *details = details_in(&self->draft);
    size_t offset = self->queued_details.count;

    struct event event = event_at(self->now_ns, track, kind);
    event.site = site;
    event.tag = kind == EVENT_INSTANT ? 't' : UNKNOWN;
    if (details && ARRAY_RESERVE(self->queued_details, offset + details_span(details))) {
        memcpy(self->queued_details.items + offset, details, details_span(details));
        self->queued_details.count += details_span(details);
        event.flags = EVENT_HAS_DETAILS;
    }
    check(self, (!details || event.flags) &&
                    ARRAY_PUSH(self->queue, (struct queued_event){event, offset}));
    self->draft.count = 0;
}

static struct thread_state *state_of(struct samples_reader *self,
                                     const struct sampled_thread *thread)
{
    return &self->states[thread - self->catalog.threads.items];
}

static void close_frames(struct samples_reader *self, const struct sampled_thread *thread,
                         size_t kept)
{
    struct thread_state *state = state_of(self, thread);

    while (state->open_sites.count > kept) {
        const char *image =
            self->catalog.images.items[state->open_sites.items[--state->open_sites.count]];

        check(self, !image || details_add_string(&self->draft, "image", image));
        emit(self, EVENT_END, thread->samples_track, 0);
    }
}

/* The frames stay open while the thread is preempted, as it is still busy with them. */
static void set_state(struct samples_reader *self, const struct sampled_thread *thread,
                      enum sampler_kind kind, uint32_t cpu)
{
    struct thread_state *state = state_of(self, thread);

    if (state->shows_state && state->state == kind && state->cpu == cpu)
        return;
    if (state->shows_state) {
        check(self, state->state != SAMPLER_RUNNING ||
                        details_add_integer(&self->draft, "cpu", state->cpu));
        emit(self, EVENT_END, thread->scheduling_track, 0);
    }
    state->state = kind;
    state->cpu = cpu;
    state->shows_state =
        self->is_showing && kind != SAMPLER_UNSEEN && thread->scheduling_track != NO_TRACK;
    if (state->shows_state)
        emit(self, EVENT_BEGIN, thread->scheduling_track, kind);
    if (kind == SAMPLER_BLOCKED || kind == SAMPLER_UNSEEN)
        close_frames(self, thread, 0);
}

static bool follow_stack(struct samples_reader *self, struct thread_state *state,
                         const struct sampler_note *note)
{
    bool is_known = note->head.shared <= state->stack.count;

    state->stack.count = note->head.shared;
    for (size_t i = 0; is_known && i < note->location_count; i++) {
        const struct place *place =
            sample_catalog_place(&self->catalog, sampler_note_location(note, i));

        check(self, !place || (is_known = ARRAY_PUSH(state->stack, place)));
        is_known &= place != NULL;
    }
    state->stack.count *= is_known;
    return is_known;
}

/* Fills `sites` from its end, and returns where the outermost is. */
static uint32_t *list_frames(const struct sample_catalog *catalog, const struct thread_state *state,
                             uint32_t sites[FLAME_DEPTH_LIMIT])
{
    uint32_t *at = sites + FLAME_DEPTH_LIMIT;

    for (size_t i = state->stack.count; i--;) {
        const struct place *place = state->stack.items[i];

        for (size_t frame = place->site_count; frame--;) {
            if (at == sites) {
                place = sample_catalog_place(catalog, LOCATION_TRUNCATED);
                *at = catalog->frame_sites.items[place->first_site];
                return at;
            }
            *--at = catalog->frame_sites.items[place->first_site + frame];
        }
    }
    return at;
}

static void draft_sample(struct samples_reader *self, const struct place *place,
                         const struct sampler_note *note)
{
    details_buffer *draft = &self->draft;
    const unsigned char *at = note->tail;
    int64_t count;

    check(self, !*place->file || details_add_string(draft, "file", place->file));
    check(self, !place->line || details_add_integer(draft, "line", place->line));
    check(self, details_add_integer(draft, "cpu_ns", note->head.value));
    for (unsigned i = 0; i < COUNTER_COUNT; i++) {
        if (!(note->head.counters >> i & 1))
            continue;
        memcpy(&count, at, sizeof count);
        at += sizeof count;
        check(self, details_add_integer(draft, counter_name(i), count));
    }
}

static void take_sample(struct samples_reader *self, const struct sampled_thread *thread,
                        const struct sampler_note *note)
{
    struct thread_state *state = state_of(self, thread);
    uint32_t sites[FLAME_DEPTH_LIMIT];

    if (!follow_stack(self, state, note) || !self->is_showing || thread->samples_track == NO_TRACK)
        return;
    const uint32_t *frames = list_frames(&self->catalog, state, sites);
    const uint32_t *end = sites + FLAME_DEPTH_LIMIT;
    size_t kept = 0;
    for (;
         frames < end && kept < state->open_sites.count && state->open_sites.items[kept] == *frames;
         frames++)
        kept++;
    close_frames(self, thread, kept);
    for (; frames < end; frames++) {
        check(self, ARRAY_PUSH(state->open_sites, *frames));
        emit(self, EVENT_BEGIN, thread->samples_track, *frames);
    }
    const struct place *place = state->stack.items[state->stack.count - 1];
    draft_sample(self, place, note);
    emit(self, EVENT_INSTANT, thread->samples_track, place->sample_site);
}

static void take_usage(struct samples_reader *self, const struct sampler_note *note)
{
    struct usage_tail usage;

    memcpy(&usage, note->tail, sizeof usage);
    if (usage.cpu_permille >= 0) {
        check(self,
              details_add(&self->draft, &(struct detail){"percent", DETAIL_REAL,
                                                         .real = (double)usage.cpu_permille / 10}));
        emit(self, EVENT_COUNTER, 0, SITE_CPU_USE);
    }
    if (usage.resident_bytes >= 0) {
        check(self, details_add_integer(&self->draft, "bytes", usage.resident_bytes));
        emit(self, EVENT_COUNTER, 0, SITE_RESIDENT_MEMORY);
    }
}

/* Shows the states that were followed up to the checkpoint. */
static void start_showing(struct samples_reader *self)
{
    self->is_showing = true;
    self->now_ns = process_local_ns(self->file.process, self->file.checkpoint_ticks);
    for (size_t i = 0; i < self->catalog.threads.count; i++)
        set_state(self, &self->catalog.threads.items[i], self->states[i].state,
                  self->states[i].cpu);
}

static void take_record(struct samples_reader *self, const struct record *record)
{
    struct sampler_note note;

    for (size_t i = 0; record->kind == RECORD_GAP && i < self->catalog.threads.count; i++) {
        set_state(self, &self->catalog.threads.items[i], SAMPLER_UNSEEN, 0);
        self->states[i].stack.count = 0;
    }
    if (!sampler_note_of(record, &note))
        return;
    if (!self->is_showing && record->ticks > self->file.checkpoint_ticks)
        start_showing(self);
    self->now_ns = process_local_ns(self->file.process, record->ticks);
    const struct sampled_thread *thread = sample_catalog_thread(&self->catalog, note.head.thread);
    if (note.kind == SAMPLER_USAGE && self->is_showing)
        take_usage(self, &note);
    else if (thread && note.kind == SAMPLER_SAMPLE)
        take_sample(self, thread, &note);
    else if (thread && note.kind <= SAMPLER_BLOCKED)
        set_state(self, thread, note.kind, note.kind == SAMPLER_RUNNING ? note.head.value : 0);
}

static void refill(struct samples_reader *self)
{
    self->queue.count = self->taken = self->queued_details.count = 0;
    while (self->queue.count < BATCH && !self->reader.out_of_memory) {
        const struct record *record = cursor_record(&self->cursor);

        if (record) {
            take_record(self, record);
            cursor_advance(&self->cursor);
        } else if (self->threads_closed < self->catalog.threads.count) {
            set_state(self, &self->catalog.threads.items[self->threads_closed++], SAMPLER_UNSEEN,
                      0);
        } else {
            break;
        }
    }
    check(self, !self->cursor.out_of_memory);
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct samples_reader *self = (struct samples_reader *)reader;
    size_t count = 0;

    if (self->taken == self->queue.count)
        refill(self);
    while (!reader->out_of_memory && count < room && self->taken < self->queue.count) {
        const struct queued_event *queued = &self->queue.items[self->taken++];
        struct event *event = &events[count++];

        *event = queued->event;
        if (event->flags & EVENT_HAS_DETAILS)
            event->details = (const void *)(self->queued_details.items + queued->details_offset);
    }
    return count;
}

static void start_over(struct reader *reader)
{
    struct samples_reader *self = (struct samples_reader *)reader;

    cursor_free(&self->cursor);
    cursor_start(&self->cursor, &self->file);
    for (size_t i = 0; self->states && i < self->catalog.threads.count; i++) {
        free(self->states[i].stack.items);
        free(self->states[i].open_sites.items);
        self->states[i] = (struct thread_state){0};
    }
    self->queue.count = self->taken = self->threads_closed = 0;
    self->is_showing = false;
}

static void close_reader(struct reader *reader)
{
    struct samples_reader *self = (struct samples_reader *)reader;

    start_over(reader);
    sample_catalog_free(&self->catalog);
    process_free(&reader->process);
    ARRAY_FREE(self->file.threads);
    ARRAY_FREE(self->queue);
    ARRAY_FREE(self->queued_details);
    ARRAY_FREE(self->draft);
    free(self->states);
    free(self);
}

static bool is_sampler(const struct thread *thread)
{
    return strcmp(thread->name, SAMPLER_THREAD_NAME) == 0;
}

bool spool_has_samples(const struct process *process)
{
    for (size_t i = 0; i < process->threads.count; i++)
        if (is_sampler(&process->threads.items[i]))
            return true;
    return false;
}

/* Makes a copy of the spool's file that has only the sampler's thread. Free its `threads`. */
static bool view_sampler(struct spool_file *view, const struct reader *spool)
{
    const struct spool_file *whole = &((const struct spool_reader *)spool)->file;

    *view = *whole;
    memset(&view->threads, 0, sizeof view->threads);
    for (size_t i = 0; i < whole->threads.count; i++) {
        uint32_t thread = whole->chunks.items[whole->threads.items[i].first].header.thread;

        if (is_sampler(&spool->process.threads.items[thread]) &&
            !ARRAY_PUSH(view->threads, whole->threads.items[i]))
            return false;
    }
    return true;
}

bool spool_list_sampled_locations(struct reader *spool, struct map *locations)
{
    struct spool_file view;
    struct sampler_note note;
    struct cursor cursor;
    bool has_memory = view_sampler(&view, spool);

    cursor_start(&cursor, &view);
    for (const struct record *record; has_memory && (record = cursor_record(&cursor));
         cursor_advance(&cursor))
        if (sampler_note_of(record, &note) && note.kind == SAMPLER_SAMPLE)
            for (size_t i = 0; has_memory && i < note.location_count; i++)
                has_memory = map_insert(locations, sampler_note_location(&note, i));
    has_memory &= !cursor.out_of_memory;
    cursor_free(&cursor);
    ARRAY_FREE(view.threads);
    return has_memory;
}

static bool has_recorded(const struct process *process, int32_t system_id)
{
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.items[i].kind == TRACK_THREAD &&
            process->threads.items[i].system_id == system_id)
            return true;
    return system_id == process->system_id;
}

/* A flame chart is as tall as the deepest stack, and libraries start threads that do next to
 * nothing. With those tracks in a process of their own, several ranks fit on a screen. */
static bool set_tall_tracks_aside(struct samples_reader *self, const struct process *spool)
{
    const struct sample_catalog *catalog = &self->catalog;
    struct thread *tracks = self->reader.process.threads.items;
    const uint32_t aside = 2;
    bool has_samples = false;

    for (size_t i = 0; i < catalog->threads.count; i++)
        has_samples |= catalog->threads.items[i].samples_track != NO_TRACK;
    if (!has_samples || spool->world_size < 2)
        return true;
    for (size_t i = 0; i < catalog->threads.count; i++) {
        const struct sampled_thread *thread = &catalog->threads.items[i];

        if (thread->samples_track != NO_TRACK)
            tracks[thread->samples_track].subprocess = aside;
        if (thread->scheduling_track != NO_TRACK && !has_recorded(spool, thread->system_id))
            tracks[thread->scheduling_track].subprocess = aside;
    }
    return process_add_subprocess(
        &self->reader.process,
        (struct subprocess){0, SAMPLES_PID_TEXT, "", SAMPLES_PID_TEXT, UNKNOWN});
}

struct reader *samples_reader_open(struct reader *spool)
{
    struct samples_reader *self = calloc(1, sizeof *self);

    if (!self)
        return NULL;
    self->reader = (struct reader){.process.calibration = spool->process.calibration,
                                   .read = read_events,
                                   .rewind = start_over,
                                   .close = close_reader};
    check(self, view_sampler(&self->file, spool));
    /* By its pid, a combined reader puts the tracks into the leader or the right child. */
    check(self, process_add_subprocess(
                    &self->reader.process,
                    (struct subprocess){spool->process.system_id, "", "", "", UNKNOWN}));
    check(self, sample_catalog_make(&self->catalog, &self->file, &self->reader.process) &&
                    set_tall_tracks_aside(self, &spool->process) &&
                    (self->states = calloc(self->catalog.threads.count + 1, sizeof *self->states)));
    start_over(&self->reader);
    if (!self->reader.out_of_memory)
        return &self->reader;
    close_reader(&self->reader);
    return NULL;
}
