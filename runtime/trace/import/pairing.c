#include "trace/import/pairing.h"

#include "base/hash.h"
#include "trace/import/joined_details.h"

#include <errno.h>
#include <string.h>

enum {
    /* How many open begins an end looks through for its own. */
    SEARCH_LIMIT = 1024,
    EARLY_END_LIMIT = 1024
};

/* Links count from 1, and 0 ends a chain. */
struct open_begin {
    struct record record;
    uint64_t earlier;
    bool is_open;
};

struct pairing {
    struct import *import;
    struct details_cache cache;
    struct joined_details joined;
    struct map latest; /* the chain of each thread, and of each async id */
    ARRAY(struct open_begin) begins;
    uint64_t unused;
    ARRAY(struct record) early_ends; /* of the present time; their begins may yet follow */
};

static const struct site *site_of(const struct pairing *pairing, const struct record *record)
{
    return &pairing->import->catalog.names.sites.items[record->site];
}

static bool is_async(const struct pairing *pairing, const struct record *record)
{
    return pairing->import->catalog.tracks.items[record->track].thread.kind == TRACK_ASYNC;
}

static uint64_t chain_of(const struct pairing *pairing, const struct record *record)
{
    if (!is_async(pairing, record))
        return record->track;
    return hash_words(
        hash_add(hash_add(0, record->id), record->id_is_local ? record->track + 1 : 0),
        site_of(pairing, record)->category);
}

static bool open_begin(struct pairing *pairing, const struct record *record)
{
    uint64_t *latest = map_insert(&pairing->latest, chain_of(pairing, record));

    if (!latest || (!pairing->unused && !ARRAY_EXTEND(pairing->begins, pairing->begins.count + 1)))
        return false;
    uint64_t link = pairing->unused ? pairing->unused : pairing->begins.count;
    pairing->unused = pairing->begins.items[link - 1].earlier;
    pairing->begins.items[link - 1] = (struct open_begin){*record, *latest, true};
    *latest = link;
    return true;
}

static bool names_agree(const struct pairing *pairing, const struct record *begin,
                        const struct record *end)
{
    const char *name = site_of(pairing, end)->name;

    return begin->site == end->site || !*name || strcmp(name, site_of(pairing, begin)->name) == 0;
}

/* Returns the link to the begin, or NULL. An async end prefers its own pid. */
static uint64_t *find_begin(struct pairing *pairing, uint64_t *latest, const struct record *end)
{
    uint64_t *link = latest, *in_other_pid = NULL;

    for (int step = 0; *link && step < SEARCH_LIMIT; step++) {
        struct open_begin *begin = &pairing->begins.items[*link - 1];

        if (names_agree(pairing, &begin->record, end)) {
            if (begin->record.track == end->track)
                return link;
            in_other_pid = in_other_pid ? in_other_pid : link;
        }
        link = &begin->earlier;
    }
    return in_other_pid;
}

/* The import's draft has those of the begin. In our own traces a key repeats on purpose, where a
 * program's argument has the name of one of ours. NULL after a failure. */
static const details_buffer *with_details_of_end(struct pairing *pairing,
                                                 const struct details *of_end, bool is_timed)
{
    details_buffer *draft = &pairing->import->draft;

    if (pairing->import->totals.is_described)
        return details_add_packed(draft, of_end->bytes, of_end->size) ? draft : NULL;
    return details_join(&pairing->joined, details_in(draft), of_end, is_timed)
               ? &pairing->joined.result
               : NULL;
}

static bool join_details(struct pairing *pairing, struct record *begin, const struct record *end)
{
    struct import *import = pairing->import;

    begin->has_thread_time |= end->has_thread_time;
    if (!end->ticket || (!begin->ticket && !end->has_thread_time)) {
        begin->ticket |= end->ticket;
        return true;
    }
    const struct details *of_end = details_draft(&import->draft, &pairing->cache, begin->ticket)
                                       ? details_cache_get(&pairing->cache, end->ticket)
                                       : NULL;

    if (!of_end)
        return false;
    errno = 0;
    const details_buffer *joined = with_details_of_end(pairing, of_end, begin->has_thread_time);

    if (joined)
        return details_store_put(&import->store, details_in(joined), &begin->ticket);
    import->totals.repaired++;
    return errno != ENOMEM;
}

static bool add_slice(struct pairing *pairing, struct record slice, int64_t end_ns)
{
    slice.kind = RECORD_SLICE;
    slice.end_ns = end_ns;
    return sorter_add(&pairing->import->whole, &slice);
}

static bool close_begin(struct pairing *pairing, const struct record *end, bool may_wait)
{
    uint64_t chain = chain_of(pairing, end), *latest = map_find(&pairing->latest, chain);
    uint64_t *link = latest ? find_begin(pairing, latest, end) : NULL;

    if (!link && may_wait && pairing->early_ends.count < EARLY_END_LIMIT)
        return ARRAY_PUSH(pairing->early_ends, *end);
    if (!link) {
        pairing->import->totals.repaired++;
        return add_slice(pairing, *end, end->time_ns);
    }
    uint64_t closed = *link;
    struct open_begin *begin = &pairing->begins.items[closed - 1];
    *link = begin->earlier;
    begin->earlier = pairing->unused;
    begin->is_open = false;
    pairing->unused = closed;
    if (!*latest)
        map_remove(&pairing->latest, chain);
    return join_details(pairing, &begin->record, end) &&
           add_slice(pairing, begin->record, end->time_ns);
}

static bool pair_early_ends(struct pairing *pairing)
{
    for (size_t i = 0; i < pairing->early_ends.count; i++)
        if (!close_begin(pairing, &pairing->early_ends.items[i], false))
            return false;
    pairing->early_ends.count = 0;
    return true;
}

static bool pair_record(void *context, const struct record *given)
{
    struct pairing *pairing = context;
    struct import_totals *totals = &pairing->import->totals;
    struct record record = *given;

    if (record_is_metadata(&record) && totals->is_described) {
        totals->first_ns = MIN(totals->first_ns, record.time_ns);
        totals->last_ns = MAX(totals->last_ns, record.time_ns);
    } else if (record_is_metadata(&record)) {
        record.time_ns = MAX(MIN(record.time_ns, totals->last_ns), totals->first_ns);
    } else if (!record.time_ns && pairing->import->time_zero_is_stray) {
        record.time_ns = totals->first_ns;
        record.end_ns += record.kind == RECORD_SLICE ? totals->first_ns : 0;
        totals->repaired++;
    }
    if (record.kind != RECORD_BEGIN && record.kind != RECORD_END)
        return sorter_add(&pairing->import->whole, &record);
    if (pairing->early_ends.count && pairing->early_ends.items[0].time_ns != record.time_ns &&
        !pair_early_ends(pairing))
        return false;
    if (record.kind == RECORD_BEGIN)
        return open_begin(pairing, &record);
    return close_begin(pairing, &record, *site_of(pairing, &record)->name);
}

bool pair_records(struct import *import)
{
    struct pairing pairing = {.import = import, .cache.space = import->space};
    bool paired = details_store_flush(&import->store) &&
                  sorter_drain(&import->unpaired, pair_record, &pairing) &&
                  pair_early_ends(&pairing);

    for (size_t i = 0; paired && i < pairing.begins.count; i++) {
        struct open_begin *begin = &pairing.begins.items[i];

        if (!begin->is_open)
            continue;
        begin->record.is_unfinished = true;
        import->totals.unfinished++;
        paired = add_slice(&pairing, begin->record, import->totals.last_ns);
    }
    sorter_free(&import->unpaired);
    details_cache_free(&pairing.cache);
    joined_details_free(&pairing.joined);
    map_free(&pairing.latest);
    ARRAY_FREE(pairing.begins);
    ARRAY_FREE(pairing.early_ends);
    return paired && details_store_flush(&import->store);
}
