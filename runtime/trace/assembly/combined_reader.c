#include "trace/assembly/combined_reader.h"

#include "base/compiler.h"

#include <stdio.h>
#include <string.h>

enum {
    PART_BATCH = 64
};

struct part {
    struct reader *reader;
    uint32_t first_thread, first_site;
    size_t next, count;
    bool is_exhausted;
    struct event events[PART_BATCH];
};

/* Its process is a shallow copy of the first part's, apart from the lists that are joined. */
struct combined_reader {
    struct reader reader;
    size_t part_count;
    struct part parts[];
};

/* What the pipeline sets in a process must reach the readers. */
static void pass_settings_down(struct combined_reader *self)
{
    const struct process *rank = &self->reader.process;
    struct process *first = &self->parts[0].reader->process;

    first->numbers_messages = rank->numbers_messages;
    first->messages_from_ns = rank->messages_from_ns;
    first->open_until_ns = rank->open_until_ns;
}

static void pass_counts_up(struct combined_reader *self)
{
    struct process *rank = &self->reader.process;

    rank->dropped = rank->unlinked_messages = rank->damaged_blocks = 0;
    for (size_t i = self->part_count; i--;) {
        const struct reader *part = self->parts[i].reader;

        rank->dropped += part->process.dropped;
        rank->unlinked_messages += part->process.unlinked_messages;
        rank->damaged_blocks += part->process.damaged_blocks - (i && part->process.is_cut_short);
        if (part->process.damaged_blocks)
            rank->first_damage_offset = part->process.first_damage_offset;
        self->reader.out_of_memory |= part->out_of_memory;
    }
}

static void refill(struct part *part)
{
    const struct process *process = &part->reader->process;

    part->next = 0;
    part->count = part->reader->read(part->reader, part->events, PART_BATCH);
    part->is_exhausted = !part->count;
    for (struct event *event = part->events; event < part->events + part->count; event++) {
        event->thread += part->first_thread;
        if (event_has_site(event))
            event->site =
                event->site < process->sites.count ? event->site + part->first_site : UINT32_MAX;
    }
}

/* Returns the part with the earliest event, or NULL, and the time up to which it stays so. */
static struct part *earliest_part(struct combined_reader *self, int64_t *until_ns)
{
    struct part *earliest = NULL;

    *until_ns = INT64_MAX;
    for (struct part *part = self->parts; part < self->parts + self->part_count; part++) {
        if (part->next == part->count && !part->is_exhausted)
            refill(part);
        if (part->is_exhausted)
            continue;
        struct part *later = part;
        if (!earliest ||
            part->events[part->next].time_ns < earliest->events[earliest->next].time_ns) {
            later = earliest;
            earliest = part;
        }
        if (later)
            *until_ns = MIN(*until_ns, later->events[later->next].time_ns);
    }
    return earliest;
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct combined_reader *self = (struct combined_reader *)reader;
    size_t count = 0;
    unsigned all_flags = 0;
    int64_t until_ns;

    pass_settings_down(self);
    for (struct part *part; count < room && (part = earliest_part(self, &until_ns));) {
        while (count < room && part->next < part->count &&
               part->events[part->next].time_ns <= until_ns) {
            events[count] = part->events[part->next++];
            all_flags |= events[count++].flags;
        }
        /* Reading on would end the life of the details. */
        if (part->next == part->count && all_flags & EVENT_HAS_DETAILS)
            break;
    }
    pass_counts_up(self);
    return count;
}

static void start_over(struct reader *reader)
{
    struct combined_reader *self = (struct combined_reader *)reader;

    pass_settings_down(self);
    for (struct part *part = self->parts; part < self->parts + self->part_count; part++) {
        part->reader->rewind(part->reader);
        part->next = part->count = 0;
        part->is_exhausted = false;
    }
    pass_counts_up(self);
}

/* The history is the leader's. */
static bool sum_up(struct reader *reader, struct sums *sums)
{
    struct combined_reader *self = (struct combined_reader *)reader;
    bool has_memory = ARRAY_EXTEND(sums->by_site, reader->process.sites.count);

    for (struct part *part = self->parts; part < self->parts + self->part_count; part++) {
        struct sums own = {0};

        has_memory =
            has_memory && (!part->reader->sum_up || part->reader->sum_up(part->reader, &own));
        for (size_t i = 0; has_memory && i < own.by_site.count; i++)
            sums->by_site.items[part->first_site + i] = own.by_site.items[i];
        if (part == self->parts)
            sums->history = own.history;
        sums->lacks_start |= own.lacks_start;
        ARRAY_FREE(own.by_site);
    }
    start_over(reader);
    return has_memory;
}

static void close_reader(struct reader *reader)
{
    struct combined_reader *self = (struct combined_reader *)reader;
    struct process *rank = &reader->process;

    for (size_t i = 0; i < rank->subprocesses.count; i++)
        free(rank->subprocesses.items[i].name);
    ARRAY_FREE(rank->subprocesses);
    ARRAY_FREE(rank->sites);
    ARRAY_FREE(rank->threads);
    for (size_t i = 0; i < self->part_count; i++)
        self->parts[i].reader->close(self->parts[i].reader);
    free(self);
}

/* Returns its number in the rank, or UINT32_MAX when memory runs out. Only the first `known` of
 * the rank's subprocesses may be the same one. */
static uint32_t place_subprocess(struct process *rank, size_t known, struct subprocess subprocess)
{
    if (!*subprocess.pid_text && subprocess.system_id && subprocess.system_id == rank->system_id)
        return 0;
    for (uint32_t i = 0; i < known; i++)
        if (rank->subprocesses.items[i].system_id == subprocess.system_id &&
            strcmp(rank->subprocesses.items[i].pid_text, subprocess.pid_text) == 0)
            return i + 1;
    return process_add_subprocess(rank, subprocess) ? (uint32_t)rank->subprocesses.count
                                                    : UINT32_MAX;
}

static uint32_t place_child(struct process *rank, const struct process *child)
{
    char name[PROCESS_TEXT_SIZE];

    if (*child->name)
        snprintf(name, sizeof name, "%s", child->name);
    else
        snprintf(name, sizeof name, "child %lld", (long long)child->system_id);
    return process_add_subprocess(rank,
                                  (struct subprocess){child->system_id, name, "", "", UNKNOWN})
               ? (uint32_t)rank->subprocesses.count
               : UINT32_MAX;
}

static bool join_definitions(struct process *rank, struct part *part, bool is_child)
{
    const struct process *own = &part->reader->process;
    uint32_t *places = calloc(own->subprocesses.count + 1, sizeof *places);
    bool joined = places && (!is_child || (places[0] = place_child(rank, own)) != UINT32_MAX);
    size_t known = rank->subprocesses.count;

    for (size_t i = 0; joined && i < own->subprocesses.count; i++) {
        places[i + 1] = place_subprocess(rank, known, own->subprocesses.items[i]);
        joined = places[i + 1] != UINT32_MAX;
    }
    part->first_thread = (uint32_t)rank->threads.count;
    part->first_site = (uint32_t)rank->sites.count;
    for (size_t i = 0; joined && i < own->threads.count; i++) {
        struct thread thread = own->threads.items[i];

        thread.subprocess = places[thread.subprocess];
        joined = ARRAY_PUSH(rank->threads, thread);
    }
    for (size_t i = 0; joined && i < own->sites.count; i++)
        joined = ARRAY_PUSH(rank->sites, own->sites.items[i]);
    free(places);
    return joined;
}

struct reader *combined_reader_open(const struct reader_part *parts, size_t count)
{
    struct combined_reader *self = calloc(1, sizeof *self + count * sizeof *self->parts);
    bool joined = true;

    if (!self) {
        for (size_t i = 0; i < count; i++)
            parts[i].reader->close(parts[i].reader);
        return NULL;
    }
    struct process *rank = &self->reader.process;
    self->reader = (struct reader){.process = parts[0].reader->process,
                                   .read = read_events,
                                   .rewind = start_over,
                                   .sum_up = sum_up,
                                   .close = close_reader};
    memset(&rank->sites, 0, sizeof rank->sites);
    memset(&rank->threads, 0, sizeof rank->threads);
    memset(&rank->subprocesses, 0, sizeof rank->subprocesses);
    self->part_count = count;
    for (size_t i = 0; i < count; i++) {
        self->parts[i].reader = parts[i].reader;
        joined = joined && join_definitions(rank, &self->parts[i], parts[i].is_child);
        rank->end_ns = MAX(rank->end_ns, parts[i].reader->process.end_ns);
    }
    pass_counts_up(self);
    if (joined)
        return &self->reader;
    close_reader(&self->reader);
    return NULL;
}
