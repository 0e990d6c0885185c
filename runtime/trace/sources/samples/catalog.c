#include "trace/sources/samples/catalog.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "spool/reader/notes.h"
#include "trace/symbols/symbols.h"

#include <stdio.h>

bool sampler_note_of(const struct record *record, struct sampler_note *note)
{
    if (record->kind != RECORD_NOTE || note_type_of(record) != NOTE_SAMPLER)
        return false;
    *note = (struct sampler_note){.kind = (enum sampler_kind)(record->site % SITE_LIMIT),
                                  .tail = (const void *)(record->payload + record->words + 1),
                                  .tail_size = record->payload[record->words]};
    record_payload(record, &note->head, sizeof note->head);
    if (note->kind != SAMPLER_SAMPLE)
        return note->kind <= SAMPLER_NAME ||
               (note->kind == SAMPLER_USAGE && note->tail_size >= sizeof(struct usage_tail));
    size_t counts = (size_t)__builtin_popcount(note->head.counters);
    size_t words = note->tail_size / sizeof(uint64_t);
    if (counts > words)
        return false;
    note->locations = note->tail + counts * sizeof(uint64_t);
    note->location_count = words - counts;
    size_t depth = note->head.shared + note->location_count;
    return depth && depth <= SAMPLE_DEPTH_LIMIT;
}

uint64_t sampler_note_location(const struct sampler_note *note, size_t index)
{
    uint64_t location;

    memcpy(&location, note->locations + index * sizeof location, sizeof location);
    return location;
}

/* Returns the site, or 0 when memory runs out. Equal texts of frames are the same pointer. */
static uint32_t site_for(struct sample_catalog *catalog, const struct frame *frame, bool is_sample)
{
    uint64_t key = hash_add(is_sample, (uintptr_t)frame->function);
    uint32_t site = (uint32_t)catalog->process->sites.count;
    const char *texts[] = {frame->function, is_sample ? "sample" : "stack", NULL,
                           is_sample ? NULL : frame->function_file};

    if (!is_sample)
        key = hash_add(
            hash_add(hash_add(key, (uintptr_t)frame->function_file), (uintptr_t)frame->image),
            frame->function_line);
    uint64_t *number = map_insert(&catalog->site_numbers, key);
    if (!number || *number)
        return number ? (uint32_t)*number - 1 : 0;
    if (!ARRAY_EXTEND(catalog->images, (size_t)site + 1) ||
        !process_set_site(catalog->process, site, texts, is_sample ? 0 : frame->function_line))
        return 0;
    catalog->process->sites.items[site].meaning.kind = is_sample ? KIND_SAMPLE : KIND_STACK_FRAME;
    catalog->images.items[site] = *frame->image ? frame->image : NULL;
    *number = site + 1;
    return site;
}

static bool add_place(struct sample_catalog *catalog, const struct frame *frames, size_t count)
{
    struct place place = {catalog->frame_sites.count, count, site_for(catalog, frames, true),
                          frames->line, frames->file};

    while (count--) {
        uint32_t site = site_for(catalog, &frames[count], false);

        if (!site || !ARRAY_PUSH(catalog->frame_sites, site))
            return false;
    }
    return place.sample_site && ARRAY_PUSH(catalog->places, place);
}

static bool take_location(struct sample_catalog *catalog, const struct code *code,
                          uint64_t location)
{
    static const struct frame unseen[] = {[LOCATION_TRUNCATED] = {"(truncated)", "", "", "", 0, 0},
                                          [LOCATION_KERNEL] = {"(kernel)", "", "", "", 0, 0}};
    uint64_t *number = map_insert(&catalog->place_numbers, location);

    if (!number || *number)
        return number;
    *number = catalog->places.count + 1;
    if (location == LOCATION_TRUNCATED || location == LOCATION_KERNEL)
        return add_place(catalog, &unseen[location], 1);
    const struct frames *frames = symbols_resolve(code, location);
    /* Or else each of its instructions would count as a function. */
    if (frames && frames->nameless_start)
        frames =
            symbols_resolve(code, location_in(location_image(location), frames->nameless_start));
    return frames && add_place(catalog, frames->items, frames->count);
}

static bool add_track(struct process *process, uint32_t *track, enum track_role role)
{
    if (*track != NO_TRACK)
        return true;
    *track = (uint32_t)process->threads.count;
    return ARRAY_PUSH(process->threads,
                      (struct thread){.kind = TRACK_NAMED, .subprocess = 1, .role = role});
}

static bool take_note(struct sample_catalog *catalog, const struct code *code,
                      const struct sampler_note *note)
{
    uint64_t *number = map_insert(&catalog->thread_numbers, (uint32_t)note->head.thread);

    if (!number ||
        (!*number && !ARRAY_PUSH(catalog->threads, (struct sampled_thread){
                                                       note->head.thread, NO_TRACK, NO_TRACK, ""})))
        return false;
    *number = *number ? *number : catalog->threads.count;
    struct sampled_thread *thread = &catalog->threads.items[*number - 1];
    if (note->kind == SAMPLER_NAME)
        snprintf(thread->name, sizeof thread->name, "%.*s", (int)note->tail_size,
                 (const char *)note->tail);
    if (note->kind == SAMPLER_NAME || note->kind == SAMPLER_UNSEEN)
        return true;
    for (size_t i = 0; i < note->location_count; i++)
        if (!take_location(catalog, code, sampler_note_location(note, i)))
            return false;
    return note->kind == SAMPLER_SAMPLE
               ? add_track(catalog->process, &thread->samples_track, TRACK_ROLE_SAMPLES)
               : add_track(catalog->process, &thread->scheduling_track, TRACK_ROLE_SCHEDULING);
}

static void name_track(struct process *process, uint32_t track, const struct sampled_thread *thread,
                       const char *contents)
{
    if (track != NO_TRACK)
        snprintf(process->threads.items[track].name, THREAD_NAME_SIZE, "%s %d %s",
                 *thread->name ? thread->name : "thread", thread->system_id, contents);
}

static bool define_fixed(struct process *process)
{
    static const char *const names[] = {[SAMPLER_RUNNING] = "running",
                                        [SAMPLER_PREEMPTED] = "preempted",
                                        [SAMPLER_BLOCKED] = "blocked",
                                        [SITE_CPU_USE] = "CPU use",
                                        [SITE_RESIDENT_MEMORY] = "resident memory"};

    for (uint32_t site = SAMPLER_RUNNING; site < COUNT_OF(names); site++) {
        if (!process_set_site(process, site, (const char *[]){names[site], "scheduling", "", ""},
                              0))
            return false;
        process->sites.items[site].meaning.kind = KIND_SCHEDULING;
    }
    return ARRAY_PUSH(process->threads, (struct thread){.kind = TRACK_NAMED,
                                                        .subprocess = 1,
                                                        .name = "usage",
                                                        .role = TRACK_ROLE_USAGE});
}

bool sample_catalog_make(struct sample_catalog *catalog, struct spool_file *file,
                         struct process *process)
{
    const struct code *code = &file->definitions.code;
    struct sampler_note note;
    struct cursor cursor;

    catalog->process = process;
    bool is_made = define_fixed(process) && take_location(catalog, code, LOCATION_TRUNCATED);
    cursor_start(&cursor, file);
    for (const struct record *record; is_made && (record = cursor_record(&cursor));
         cursor_advance(&cursor))
        if (sampler_note_of(record, &note) && note.kind != SAMPLER_USAGE)
            is_made = take_note(catalog, code, &note);
    is_made &= !cursor.out_of_memory;
    cursor_free(&cursor);
    symbols_close_files();
    for (size_t i = 0; is_made && i < catalog->threads.count; i++) {
        const struct sampled_thread *thread = &catalog->threads.items[i];

        name_track(process, thread->samples_track, thread, "samples");
        name_track(process, thread->scheduling_track, thread, "scheduling");
    }
    return is_made;
}

void sample_catalog_free(struct sample_catalog *catalog)
{
    ARRAY_FREE(catalog->threads);
    ARRAY_FREE(catalog->places);
    ARRAY_FREE(catalog->frame_sites);
    ARRAY_FREE(catalog->images);
    map_free(&catalog->thread_numbers);
    map_free(&catalog->place_numbers);
    map_free(&catalog->site_numbers);
}

const struct sampled_thread *sample_catalog_thread(const struct sample_catalog *catalog,
                                                   int32_t system_id)
{
    const uint64_t *number = map_find(&catalog->thread_numbers, (uint32_t)system_id);

    return number ? &catalog->threads.items[*number - 1] : NULL;
}

const struct place *sample_catalog_place(const struct sample_catalog *catalog, uint64_t location)
{
    const uint64_t *number = map_find(&catalog->place_numbers, location);

    return number ? &catalog->places.items[*number - 1] : NULL;
}
