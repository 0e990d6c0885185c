#include "trace/import/nesting.h"

#include "base/hash.h"
#include "base/heap.h"
#include "base/utf8.h"
#include "trace/json_text/time_fields.h"

#include <errno.h>
#include <stdio.h>

enum {
    /* Further strands are used only when they are empty, which keeps the work per event bounded. */
    SEARCHED_STRANDS = 32,
    WAITING_FLOW_LIMIT = 1024,
    /* An end may move by this part of its slice, or by the unit to which producers round. */
    ADJUSTABLE_PART = 100,
    ADJUSTABLE_NS = 1000,
    ADJUSTED_SLICES_LIMIT = 256 /* for one new slice, which bounds the work */
};

struct nested_slice {
    struct event end;
    int64_t begin_ns;
    uint64_t serial;
    int64_t given_end_ns;
};

struct strand {
    struct row *row;
    uint32_t thread;
    bool is_listed_as_idle;
    uint64_t group; /* of the async slices that are open on it */
    ARRAY(struct nested_slice) open;
};

/* The strands of one given track. */
struct row {
    struct import_output *output;
    const struct given_track *track;
    ARRAY(struct strand *) strands;
    ARRAY(struct strand *) idle;   /* some may have been taken since */
    struct strand *latest;         /* where the last slice went */
    ARRAY(uint64_t) waiting_flows; /* for the next slice: where on the tape their threads are */
};

/* A slice is ended only once time has passed it, or the next needs its place. So a flow or an
 * instant at its very end still lies inside. */
struct deadline {
    int64_t time_ns;
    struct strand *strand;
};

struct nesting {
    struct import *import;
    struct details_cache cache;
    ARRAY(struct deadline) deadlines; /* a heap */
    struct map async_strands;         /* by group */
    uint64_t serial;
    size_t row_count;
    struct row rows[];
};

static bool is_async(const struct row *row)
{
    return row->track->thread.kind == TRACK_ASYNC;
}

static bool put(const struct strand *strand, const struct event *event)
{
    struct event *copy = tape_append(&strand->row->output->events, sizeof *event);

    if (copy) {
        *copy = *event;
        copy->thread = strand->thread;
    }
    return copy;
}

static const struct nested_slice *innermost(const struct strand *strand)
{
    return strand && strand->open.count ? &strand->open.items[strand->open.count - 1] : NULL;
}

/* Details that have no room for it stay as they are. */
static bool note_given_duration(struct nesting *nesting, struct nested_slice *slice)
{
    struct import *import = nesting->import;
    uint64_t ticket = event_ticket(&slice->end);

    import->totals.adjusted++;
    if (!details_draft(&import->draft, &nesting->cache, ticket))
        return false;
    errno = 0;
    if (!details_add_integer(&import->draft, "given_duration_ns",
                             slice->given_end_ns - slice->begin_ns))
        return !errno;
    if (!details_store_put(&import->store, details_in(&import->draft), &ticket))
        return false;
    event_set_ticket(&slice->end, ticket);
    return true;
}

static bool end_slices(struct nesting *nesting, struct strand *strand, size_t kept)
{
    if (strand->open.count == kept)
        return true;
    while (strand->open.count > kept) {
        struct nested_slice *slice = &strand->open.items[--strand->open.count];

        if ((slice->end.time_ns != slice->given_end_ns && !note_given_duration(nesting, slice)) ||
            !put(strand, &slice->end))
            return false;
    }
    if (kept)
        return true;
    if (is_async(strand->row))
        map_remove(&nesting->async_strands, strand->group);
    if (strand->is_listed_as_idle)
        return true;
    strand->is_listed_as_idle = true;
    return ARRAY_PUSH(strand->row->idle, strand);
}

static bool is_due_sooner(const void *deadline, const void *other)
{
    return ((const struct deadline *)deadline)->time_ns < ((const struct deadline *)other)->time_ns;
}

static bool advance(struct nesting *nesting, int64_t time_ns)
{
    while (nesting->deadlines.count && nesting->deadlines.items[0].time_ns < time_ns) {
        struct deadline due = nesting->deadlines.items[0];
        size_t kept = due.strand->open.count;

        HEAP_POP(nesting->deadlines, is_due_sooner);
        while (kept && due.strand->open.items[kept - 1].end.time_ns <= due.time_ns)
            kept--;
        if (!end_slices(nesting, due.strand, kept))
            return false;
    }
    return true;
}

static struct thread further_thread(const struct row *row)
{
    struct thread thread = row->track->thread;
    char name[THREAD_NAME_SIZE - 16];

    if (is_async(row))
        return thread;
    if (*thread.name)
        utf8_copy(name, sizeof name, thread.name);
    else
        snprintf(name, sizeof name, "thread %d", thread.system_id);
    snprintf(thread.name, sizeof thread.name, "%s (%u)", name, (unsigned)row->strands.count + 1);
    thread.kind = TRACK_NAMED;
    thread.system_id = 0;
    return thread;
}

static struct strand *add_strand(struct row *row)
{
    struct process *process = &row->output->process;
    uint32_t thread = row->strands.count ? NO_NUMBER : row->track->number;

    if (thread == NO_NUMBER) {
        thread = (uint32_t)process->threads.count;
        if (!ARRAY_PUSH(process->threads, further_thread(row)))
            return NULL;
    }
    struct strand *strand =
        ARRAY_RESERVE(row->strands, row->strands.count + 1) ? malloc(sizeof *strand) : NULL;
    if (strand) {
        *strand = (struct strand){.row = row, .thread = thread};
        row->strands.items[row->strands.count++] = strand;
    }
    return strand;
}

static struct strand *idle_strand(struct row *row)
{
    for (; row->idle.count; row->idle.count--) {
        struct strand *strand = row->idle.items[row->idle.count - 1];

        if (!strand->open.count)
            return strand;
        strand->is_listed_as_idle = false;
    }
    struct strand *strand = add_strand(row);
    if (!strand || !ARRAY_PUSH(row->idle, strand))
        return NULL;
    strand->is_listed_as_idle = true;
    return strand;
}

/* How many of the strand's slices stay open around one that begins now. */
static size_t depth_at(const struct strand *strand, int64_t time_ns)
{
    size_t depth = strand->open.count;

    while (depth && strand->open.items[depth - 1].end.time_ns <= time_ns &&
           strand->open.items[depth - 1].begin_ns < time_ns)
        depth--;
    return depth;
}

static bool fits(const struct strand *strand, int64_t begin_ns, int64_t end_ns)
{
    size_t depth = depth_at(strand, begin_ns);

    return !depth || strand->open.items[depth - 1].end.time_ns >= end_ns;
}

static int64_t nearer_of(int64_t time_ns, int64_t begin_ns, int64_t end_ns)
{
    return time_ns - begin_ns <= end_ns - time_ns ? begin_ns : end_ns;
}

/* Kernels of one stream do run at once, so their overlap is no error. */
static bool may_end_at(const struct row *row, const struct nested_slice *slice, int64_t end_ns)
{
    return !kind_is_gpu_work(process_meaning(&row->output->process, slice->end.site).kind) &&
           llabs(end_ns - slice->given_end_ns) <=
               MAX((slice->given_end_ns - slice->begin_ns) / ADJUSTABLE_PART, ADJUSTABLE_NS);
}

/* Makes a slice fit, if each that it crosses may end at the nearer of its two ends. */
static void adjust_crossed_slices(struct strand *strand, int64_t begin_ns, int64_t end_ns)
{
    struct nested_slice *open = strand->open.items;
    size_t depth = depth_at(strand, begin_ns), first = depth;

    for (; first && open[first - 1].end.time_ns < end_ns; first--)
        if (depth - first == ADJUSTED_SLICES_LIMIT ||
            !may_end_at(strand->row, &open[first - 1],
                        nearer_of(open[first - 1].end.time_ns, begin_ns, end_ns)))
            return;
    for (size_t i = first; i < depth; i++)
        open[i].end.time_ns = nearer_of(open[i].end.time_ns, begin_ns, end_ns);
}

static struct strand *thread_strand(struct nesting *nesting, struct row *row, int64_t begin_ns,
                                    int64_t end_ns)
{
    if (row->strands.count && nesting->import->is_of_file && !nesting->import->totals.is_described)
        adjust_crossed_slices(row->strands.items[0], begin_ns, end_ns);
    for (size_t i = 0; i < MIN(row->strands.count, SEARCHED_STRANDS); i++) {
        if (fits(row->strands.items[i], begin_ns, end_ns))
            return row->strands.items[i];
        nesting->import->totals.moved += !i;
    }
    return idle_strand(row);
}

static uint64_t group_of(const struct nesting *nesting, const struct record *record, uint64_t id)
{
    return hash_words(hash_add(hash_add(0, id), record->track),
                      nesting->import->catalog.names.sites.items[record->site].category);
}

static struct strand *strand_of_group(const struct nesting *nesting, const struct row *row,
                                      uint64_t group)
{
    const uint64_t *strand = map_find(&nesting->async_strands, group);

    return strand && ((struct strand *)*strand)->row == row ? (struct strand *)*strand : NULL;
}

/* A slice that overlaps another of its id gets a new id, since viewers would swap their ends. */
static struct strand *async_strand(struct nesting *nesting, struct row *row,
                                   const struct record *record, struct event *end)
{
    struct strand *strand = strand_of_group(nesting, row, group_of(nesting, record, end->flow));

    if (strand && fits(strand, record->time_ns, end->time_ns))
        return strand;
    if (strand) {
        end->flow = hash_add(hash_add(0, end->flow), record->order) >> 11 | 1;
        nesting->import->totals.moved++;
    }
    for (size_t i = 0; i < MIN(row->strands.count, SEARCHED_STRANDS); i++)
        if (!depth_at(row->strands.items[i], record->time_ns))
            return row->strands.items[i];
    return idle_strand(row);
}

static bool claim_for_group(struct nesting *nesting, struct strand *strand, uint64_t group)
{
    uint64_t *slot = map_insert(&nesting->async_strands, group);

    strand->group = group;
    if (slot)
        *slot = (uintptr_t)strand;
    return slot;
}

static bool lead_waiting_flows(struct row *row, const struct strand *strand)
{
    for (size_t i = 0; i < row->waiting_flows.count && strand != row->strands.items[0]; i++)
        if (!tape_patch(&row->output->events, row->waiting_flows.items[i], &strand->thread,
                        sizeof strand->thread))
            return false;
    row->waiting_flows.count = 0;
    return true;
}

static bool set_thread_time(struct nesting *nesting, const struct record *record,
                            struct event *begin)
{
    if (!record->ticket)
        return true;
    const struct details *details = details_cache_get(&nesting->cache, record->ticket);

    /* Of a start alone, Perfetto's protobuf would make a negative length. */
    if (time_field_ns(details, THREAD_DURATION_KEY) >= 0)
        begin->thread_time_ns = MAX(time_field_ns(details, THREAD_TIME_KEY), UNKNOWN);
    return details;
}

bool nesting_add_slice(struct nesting *nesting, const struct record *record,
                       const struct event *end, const struct event *bound)
{
    struct row *row = &nesting->rows[record->track];
    struct nested_slice slice = {*end, record->time_ns, nesting->serial++, end->time_ns};
    struct event begin = event_at(record->time_ns, 0, EVENT_BEGIN);

    if (!advance(nesting, record->time_ns))
        return false;
    struct strand *strand = is_async(row)
                                ? async_strand(nesting, row, record, &slice.end)
                                : thread_strand(nesting, row, record->time_ns, end->time_ns);
    if (!strand || !end_slices(nesting, strand, depth_at(strand, record->time_ns)))
        return false;
    if (is_async(row)) {
        begin.flow = slice.end.flow;
        if (!claim_for_group(nesting, strand, group_of(nesting, record, begin.flow)))
            return false;
    }
    struct process *process = &row->output->process;
    struct thread *thread = &process->threads.items[strand->thread];
    if (thread->role == TRACK_ROLE_PROGRAM && !row->track->has_stated_role && !is_async(row) &&
        kind_is_gpu_work(process_meaning(process, end->site).kind))
        thread->role = TRACK_ROLE_GPU_STREAM;
    if (UNLIKELY(record->has_thread_time) && !set_thread_time(nesting, record, &begin))
        return false;
    begin.site = end->site;
    begin.flags = end->flags & EVENT_IS_MPI_TIME;
    row->latest = strand;
    return put(strand, &begin) && (!bound || put(strand, bound)) &&
           ARRAY_PUSH(strand->open, slice) &&
           HEAP_PUSH(nesting->deadlines, (&(struct deadline){end->time_ns, strand}),
                     is_due_sooner) &&
           lead_waiting_flows(row, strand);
}

/* Of the slices that are open, a flow binds to the one that began last. */
static struct strand *enclosing_strand(const struct row *row)
{
    struct strand *best = innermost(row->latest) ? row->latest : row->strands.items[0];

    for (size_t i = 0; i < MIN(row->strands.count, SEARCHED_STRANDS); i++) {
        const struct nested_slice *slice = innermost(row->strands.items[i]);

        if (slice && (!innermost(best) || slice->serial > innermost(best)->serial))
            best = row->strands.items[i];
    }
    return best;
}

bool nesting_has_open_slice(const struct nesting *nesting, uint32_t track, int64_t time_ns)
{
    const struct row *row = &nesting->rows[track];

    for (size_t i = 0; i < MIN(row->strands.count, SEARCHED_STRANDS); i++) {
        const struct strand *strand = row->strands.items[i];

        if (strand->open.count && strand->open.items[0].end.time_ns >= time_ns)
            return true;
    }
    return false;
}

bool nesting_add_point(struct nesting *nesting, const struct record *record,
                       const struct event *event)
{
    struct row *row = &nesting->rows[record->track];

    if (!advance(nesting, record->time_ns))
        return false;
    if (is_async(row)) {
        struct strand *strand =
            strand_of_group(nesting, row, group_of(nesting, record, event->flow));

        return (strand || (strand = idle_strand(row))) && put(strand, event);
    }
    if (!row->strands.count && !add_strand(row))
        return false;
    if (event->kind == EVENT_POLLS && !end_slices(nesting, row->strands.items[0],
                                                  depth_at(row->strands.items[0], record->time_ns)))
        return false;
    if (event->kind == EVENT_FLOW && event->tag != FLOW_END_AT_NEXT)
        return put(enclosing_strand(row), event);
    if (event->kind == EVENT_FLOW && row->waiting_flows.count < WAITING_FLOW_LIMIT &&
        !ARRAY_PUSH(row->waiting_flows,
                    tape_position(&row->output->events) + offsetof(struct event, thread)))
        return false;
    return put(row->strands.items[0], event);
}

struct nesting *nesting_new(struct import *import)
{
    const struct catalog *catalog = &import->catalog;
    struct nesting *nesting =
        calloc(1, sizeof *nesting + catalog->tracks.count * sizeof *nesting->rows);

    if (!nesting)
        return NULL;
    nesting->import = import;
    nesting->cache.space = import->space;
    nesting->row_count = catalog->tracks.count;
    for (size_t i = 0; i < nesting->row_count; i++) {
        nesting->rows[i].track = &catalog->tracks.items[i];
        nesting->rows[i].output = output_of(import, (uint32_t)i);
    }
    return nesting;
}

bool nesting_finish(struct nesting *nesting)
{
    return advance(nesting, INT64_MAX);
}

void nesting_free(struct nesting *nesting)
{
    if (!nesting)
        return;
    for (struct row *row = nesting->rows; row < nesting->rows + nesting->row_count; row++) {
        for (size_t i = 0; i < row->strands.count; i++) {
            ARRAY_FREE(row->strands.items[i]->open);
            free(row->strands.items[i]);
        }
        ARRAY_FREE(row->strands);
        ARRAY_FREE(row->idle);
        ARRAY_FREE(row->waiting_flows);
    }
    details_cache_free(&nesting->cache);
    ARRAY_FREE(nesting->deadlines);
    map_free(&nesting->async_strands);
    free(nesting);
}
