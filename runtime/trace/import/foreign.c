#include "trace/import/foreign.h"

#include "trace/import/flow_binding.h"
#include "trace/import/translation.h"
#include "trace/model/names.h"

#include <string.h>

struct foreign {
    struct translation translation;
    uint32_t bound_site;
    uint32_t *hosts; /* by pid: a track for what concerns the whole process */
};

static bool add_subprocesses(struct catalog *catalog, struct process *process)
{
    for (size_t i = 0; i < catalog->pids.count; i++)
        if (!adopt_pid(process, &catalog->pids.items[i]))
            return false;
    return true;
}

static int compare_tracks(const void *a, const void *b)
{
    const struct given_track *left = *(struct given_track *const *)a;
    const struct given_track *right = *(struct given_track *const *)b;

    if (left->pid != right->pid)
        return left->pid < right->pid ? -1 : 1;
    if (left->tid != right->tid)
        return left->tid < right->tid ? -1 : 1;
    return COMPARE(left, right);
}

static void choose_hosts(const struct catalog *catalog, struct given_track **order, uint32_t *hosts)
{
    memset(hosts, 0xff, catalog->pids.count * sizeof *hosts);
    for (int needs_own_events = 1; needs_own_events >= 0; needs_own_events--) {
        for (size_t i = 0; i < catalog->tracks.count; i++) {
            const struct given_track *track = order[i];

            if (hosts[track->pid] == NO_NUMBER && track->thread.kind != TRACK_ASYNC &&
                (needs_own_events ? track->has_own_events : track->has_process_events))
                hosts[track->pid] = (uint32_t)(track - catalog->tracks.items);
        }
    }
}

/* Threads are in the order of their tids, which is how viewers would have shown them. */
static bool add_threads(struct catalog *catalog, struct process *process, uint32_t *hosts)
{
    struct given_track **order = calloc(catalog->tracks.count + 1, sizeof *order);
    bool added = true;

    if (!order)
        return false;
    for (size_t i = 0; i < catalog->tracks.count; i++)
        order[i] = &catalog->tracks.items[i];
    qsort(order, catalog->tracks.count, sizeof *order, compare_tracks);
    choose_hosts(catalog, order, hosts);
    for (size_t i = 0; added && i < catalog->tracks.count; i++) {
        struct given_track *track = order[i];

        track->thread.subprocess = catalog->pids.items[track->pid].subprocess;
        if (!track->has_own_events && !track->is_declared &&
            hosts[track->pid] != track - catalog->tracks.items)
            continue;
        track->number = (uint32_t)process->threads.count;
        added = ARRAY_PUSH(process->threads, track->thread);
    }
    free(order);
    return added;
}

static bool take_record(void *context, const struct record *given)
{
    struct foreign *foreign = context;
    const struct given_track *track =
        &foreign->translation.import->catalog.tracks.items[given->track];
    struct record record = *given;

    if (track->number == NO_NUMBER)
        record.track = foreign->hosts[track->pid];
    struct event event = translation_event(&foreign->translation, &record);
    return translation_add(&foreign->translation, &record, &event, foreign->bound_site);
}

static void interpret_names(struct catalog *catalog)
{
    for (size_t i = 1; i < catalog->names.sites.count; i++) {
        struct site *site = &catalog->names.sites.items[i];

        if (site->meaning.kind == KIND_UNSTATED)
            site->meaning = meaning_by_convention(site->name, site->category);
    }
}

bool translate_foreign(struct import *import)
{
    struct catalog *catalog = &import->catalog;

    if (!ARRAY_EXTEND(import->outputs, 1))
        return false;
    interpret_names(catalog);
    struct process *process = &import->outputs.items[0].process;
    /* The catalog gives its sites up only at the end, since the translation looks at both. */
    memcpy(&process->sites, &catalog->names.sites, sizeof process->sites);
    struct foreign foreign = {.bound_site = catalog_find_site(catalog, BOUND_FLOW_TEXTS),
                              .hosts = calloc(catalog->pids.count + 1, sizeof *foreign.hosts)};
    bool translated =
        foreign.hosts && add_subprocesses(catalog, process) &&
        add_threads(catalog, process, foreign.hosts) &&
        translation_start(&foreign.translation, import) &&
        drain_with_bound_flows(import, foreign.translation.nesting, take_record, &foreign) &&
        translation_finish(&foreign.translation);

    process->rank = UNKNOWN;
    process->finished = true;
    process->outcome.clock_error_ns = UNKNOWN;
    memset(process->outcome.coordinates, 0xff, sizeof process->outcome.coordinates);
    memset(&catalog->names.sites, 0, sizeof catalog->names.sites);
    translation_free(&foreign.translation);
    free(foreign.hosts);
    return translated;
}
