#include "trace/import/described_threads.h"

#include "trace/model/names.h"

#include <string.h>

enum {
    /* Threads without events are not in the file, and leave gaps. Past so many, tids change. */
    GAP_LIMIT = 1 << 16,
    VACANT = TRACK_KIND_COUNT
};

static bool extend_with_vacancies(struct process *process, size_t count)
{
    size_t known = process->threads.count;

    if (!ARRAY_EXTEND(process->threads, count))
        return false;
    for (size_t i = known; i < count; i++)
        process->threads.items[i].kind = (enum track_kind)VACANT;
    return true;
}

static bool is_vacant(const struct process *process, size_t number)
{
    return number >= process->threads.count ||
           process->threads.items[number].kind == (enum track_kind)VACANT;
}

static bool place(struct process *process, struct given_track *track, size_t number)
{
    if (!extend_with_vacancies(process, number + 1))
        return false;
    track->number = (uint32_t)number;
    process->threads.items[number] = track->thread;
    return true;
}

/* Undoes the numbering of pipeline/showing.c. Negative if that cannot have given the tid. */
static int64_t thread_of_tid(const struct process *process, int64_t tid)
{
    int64_t base = 1000;

    while (base < process->world_size)
        base *= 10;
    return tid % base == process->rank && tid <= INT32_MAX
               ? tid / base - 2 - (int64_t)process->subprocesses.count
               : UNKNOWN;
}

static bool place_by_tids(struct import *import)
{
    size_t spare = GAP_LIMIT + import->catalog.tracks.count;

    for (uint32_t i = 0; i < import->catalog.tracks.count; i++) {
        struct given_track *track = &import->catalog.tracks.items[i];
        struct process *process = &output_of(import, i)->process;
        int64_t number = thread_of_tid(process, track->tid);
        size_t added = (size_t)MAX(number + 1 - (int64_t)process->threads.count, 0);

        track->thread.subprocess = import->catalog.pids.items[track->pid].subprocess;
        track->has_stated_role |= import->event_format > 1;
        if (!track->has_stated_role)
            track->thread.role = track_role_by_name(&track->thread);
        /* A rank's own thread is no GPU's stream, whatever the categories of its spans. */
        track->has_stated_role |= !track->thread.subprocess && track->thread.kind == TRACK_THREAD;
        /* That is what a thread without a name is shown as. */
        if (strcmp(track->thread.name, "thread") == 0)
            *track->thread.name = '\0';
        if (number < 0 || added > spare || !is_vacant(process, (size_t)number))
            continue;
        spare -= added;
        if (!place(process, track, (size_t)number))
            return false;
    }
    return true;
}

/* The tid of a main thread or of an async track does not tell its place. */
static bool place_the_rest(struct import *import, size_t *first_vacancies)
{
    for (uint32_t i = 0; i < import->catalog.tracks.count; i++) {
        struct given_track *track = &import->catalog.tracks.items[i];
        struct import_output *output = output_of(import, i);
        size_t *number = &first_vacancies[output - import->outputs.items];

        if (track->number != NO_NUMBER || track->thread.kind == TRACK_ASYNC)
            continue;
        while (!is_vacant(&output->process, *number))
            ++*number;
        if (!place(&output->process, track, *number))
            return false;
    }
    return true;
}

/* A rank with subprocesses shows its own process only if that has a thread. */
static bool fill_vacancies(struct process *process, bool shows_own_process)
{
    bool has_own_thread = false;

    for (size_t i = 0; i < process->threads.count; i++) {
        if (is_vacant(process, i))
            process->threads.items[i] =
                (struct thread){.subprocess = !shows_own_process && process->subprocesses.count};
        has_own_thread |= !process->threads.items[i].subprocess;
    }
    return has_own_thread || !shows_own_process ||
           ARRAY_EXTEND(process->threads, process->threads.count + 1);
}

bool add_described_threads(struct import *import)
{
    size_t *first_vacancies = calloc(import->outputs.count, sizeof *first_vacancies);
    bool *shows_own_process = calloc(import->outputs.count, sizeof *shows_own_process);
    bool added = first_vacancies && shows_own_process && place_by_tids(import) &&
                 place_the_rest(import, first_vacancies);

    for (size_t i = 0; added && i < import->catalog.pids.count; i++)
        shows_own_process[import->catalog.pids.items[i].output] |=
            !import->catalog.pids.items[i].subprocess;
    for (size_t i = 0; added && i < import->outputs.count; i++)
        added = fill_vacancies(&import->outputs.items[i].process, shows_own_process[i]);
    free(first_vacancies);
    free(shows_own_process);
    return added;
}
