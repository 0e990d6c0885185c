#include "analysis/site_costs.h"

#include "base/hash.h"

#include <string.h>

enum letter_kind {
    LETTER_SITE,
    LETTER_PATH
};

struct site_letter {
    struct call_sums sums;
    uint32_t line;
    char texts[]; /* the name, the function and the file */
};

struct path_letter {
    uint64_t total_ns;
    char path[];
};

struct adder {
    struct site_costs *costs;
    const struct call_log *log;
    const struct timelines *timelines;
    const struct analysis_options *options;
};

/* Goes through one timeline. */
struct cursor {
    const struct timelines *timelines;
    const struct timeline *timeline;
    uint32_t segment;
    size_t wait; /* the first that may reach into the segment */
};

/* A rank may have any number of threads, so even the length of the run is no bound. */
static void add_time(int64_t *sum_ns, int64_t ns)
{
    const int64_t bound_ns = INT64_MAX / 4;

    *sum_ns = MIN(*sum_ns + MIN(ns, bound_ns), bound_ns);
}

static void add_times(struct call_times *sum, const struct call_times *part)
{
    add_time(&sum->wait_ns, part->wait_ns);
    add_time(&sum->transfer_ns, part->transfer_ns);
    add_time(&sum->io_ns, part->io_ns);
    add_time(&sum->unmatched_ns, part->unmatched_ns);
}

static void add_spread(struct call_sums *sums, const struct call_sums *more)
{
    if (!sums->ranks || more->most_ns > sums->most_ns ||
        (more->most_ns == sums->most_ns && more->most_rank < sums->most_rank)) {
        sums->most_ns = more->most_ns;
        sums->most_rank = more->most_rank;
    }
    sums->least_ns = sums->ranks ? MIN(sums->least_ns, more->least_ns) : more->least_ns;
    sums->ranks += more->ranks;
}

static void add_amounts(struct call_sums *sums, int64_t count, int64_t bytes,
                        const struct call_times *times)
{
    sums->count += count;
    sums->has_bytes |= bytes >= 0;
    call_bytes_add(&sums->bytes, bytes);
    add_times(&sums->times, times);
}

void call_sums_close(struct call_sums *sums)
{
    if (sums->is_open)
        add_spread(sums, &(struct call_sums){.ranks = 1,
                                             .least_ns = sums->open_ns,
                                             .most_ns = sums->open_ns,
                                             .most_rank = sums->open_rank});
    sums->is_open = false;
    sums->open_ns = 0;
}

void call_sums_add(struct call_sums *sums, int32_t rank, int64_t count, int64_t bytes,
                   const struct call_times *times)
{
    if (rank != sums->open_rank)
        call_sums_close(sums);
    sums->is_open = true;
    sums->open_rank = rank;
    add_time(&sums->open_ns, call_times_total_ns(times));
    add_amounts(sums, count, bytes, times);
}

/* NULL when memory runs out. */
static struct call_sums *sums_of(struct site_costs *costs, struct site_cost site)
{
    uint64_t key =
        hash_add_text(hash_add_text(hash_add_text(site.line, site.name), site.function), site.file);
    uint64_t *number = map_insert(&costs->numbers, key);

    if (number && !*number && (site.name = string_table_intern(&costs->texts, site.name)) &&
        (site.function = string_table_intern(&costs->texts, site.function)) &&
        (site.file = string_table_intern(&costs->texts, site.file)) && ARRAY_PUSH(costs->all, site))
        *number = costs->all.count;
    return number && *number ? &costs->all.items[*number - 1].sums : NULL;
}

static bool add_path(struct site_costs *costs, const char *path, uint64_t total_ns)
{
    struct string_entry *entry = string_table_add(&costs->paths, 0, path);

    if (entry)
        entry->value = MIN(entry->value + total_ns, INT64_MAX);
    return entry;
}

static bool add_tally(struct site_costs *costs, int32_t rank, const struct call_tally *tally,
                      const struct call_times *times)
{
    const struct site *site = tally->site;
    int64_t total_ns = call_times_total_ns(times);

    if (!tally->count && !total_ns)
        return true;
    struct call_sums *sums = sums_of(
        costs, site ? (struct site_cost){site->name, site->function, site->file, .line = site->line}
                    : (struct site_cost){UNNAMED_SITE, "", .file = ""});

    if (sums)
        call_sums_add(sums, rank, tally->count, tally->bytes, times);
    return sums && (!tally->path || add_path(costs, tally->path, (uint64_t)total_ns));
}

ALWAYS_INLINE int64_t waited_in_segment_ns(struct cursor *cursor)
{
    const struct timeline *timeline = cursor->timeline;
    const int64_t *borders_ns = &timeline->starts.items[cursor->segment];
    int64_t waited_ns = 0;

    for (; cursor->wait < timeline->wait_count; cursor->wait++) {
        const struct dependency *wait = &timeline->dependencies.items[cursor->wait];

        if (wait->segment > cursor->segment)
            break;
        int64_t begin_ns = wait_begin_ns(timeline, wait), end_ns = wait_end_ns(timeline, wait);

        if (wait_is_proven(cursor->timelines, end_ns - begin_ns))
            waited_ns += MAX(MIN(end_ns, borders_ns[1]) - MAX(begin_ns, borders_ns[0]), 0);
        if (end_ns > borders_ns[1])
            break;
    }
    return waited_ns;
}

/* The times of the call in this segment. A loop of calls may have made waiting or unmatched time of
 * the gaps before it, which count with it. */
static struct call_times advance_to(struct cursor *cursor, uint32_t call)
{
    const struct timeline *timeline = cursor->timeline;
    /* Only the main timeline is held up until the end of the run. */
    uint32_t end = MIN(call + 1, timeline_last_segment(timeline) + timeline->is_main);
    struct call_times times = {0};

    for (; cursor->segment < end; cursor->segment++) {
        int64_t waited_ns = waited_in_segment_ns(cursor);
        int64_t busy_ns = timeline_length_ns(timeline, cursor->segment) - waited_ns;
        enum region_kind kind = timelines_kind_of(cursor->timelines, timeline, cursor->segment);

        times.wait_ns += waited_ns;
        if (kind == REGION_UNMATCHED)
            times.unmatched_ns += busy_ns;
        else if (cursor->segment == call)
            *(region_is_io(kind) ? &times.io_ns : &times.transfer_ns) += busy_ns;
    }
    return times;
}

static bool hand_on(const struct adder *adder, const struct call_cost *cost)
{
    return !adder->options->take_call ||
           adder->options->take_call(adder->options->call_taker, cost);
}

static bool add_end_of_run(const struct adder *adder, struct cursor *cursor, struct call_cost cost)
{
    static const struct site ending = {.name = END_OF_RUN_NAME, .function = "", .file = ""};
    const struct timeline *timeline = cursor->timeline;
    uint32_t last = timeline_last_segment(timeline);
    int64_t begin_ns = timeline->starts.items[last];

    cost.times = advance_to(cursor, last);
    cost.begin_ns =
        left_out_restore(&cursor->timelines->left_out, (struct period){begin_ns, begin_ns}).from_ns;
    cost.path = adder->options->wants_call_paths ? END_OF_RUN_NAME : NULL;
    cost.is_end_of_run = true;
    return !call_times_total_ns(&cost.times) ||
           (hand_on(adder, &cost) &&
            add_tally(adder->costs, cost.rank, &(struct call_tally){&ending, cost.path, 0, UNKNOWN},
                      &cost.times));
}

/* `times` are by the rank's tallies. */
static bool add_timeline(const struct adder *adder, const struct timeline *timeline,
                         struct call_times *times)
{
    const struct call_marks *marks = &adder->log->timelines.items[timeline->place];
    struct cursor cursor = {adder->timelines, timeline, 0, 0};
    struct call_cost cost = {timelines_rank_of(adder->timelines, timeline->id),
                             .thread = marks->thread};
    uint32_t segment = 0;

    for (size_t i = 0, call = 0; i < marks->all.count; i++) {
        struct call_mark mark = marks->all.items[i];

        segment += mark.step;
        if (mark.tally == NO_TALLY)
            continue;
        cost.times = advance_to(&cursor, segment);
        add_times(&times[mark.tally], &cost.times);
        if (LIKELY(!marks->begins_ns.count))
            continue;
        cost.begin_ns = marks->begins_ns.items[call++];
        cost.path = adder->log->tallies.items[marks->first_tally + mark.tally].path;
        if (!hand_on(adder, &cost))
            return false;
    }
    return add_end_of_run(adder, &cursor, cost);
}

static bool add_rank(const struct adder *adder, const struct rank_timelines *rank)
{
    const struct timeline *first = rank->all.items;
    const struct call_marks *marks = &adder->log->timelines.items[first->place];
    struct call_times *times = calloc(marks->tally_count + 1, sizeof *times);
    bool is_added = times;

    for (size_t i = 0; is_added && i < rank->all.count; i++)
        is_added = add_timeline(adder, &first[i], times);
    for (size_t i = 0; is_added && i < marks->tally_count; i++)
        is_added = add_tally(adder->costs, timelines_rank_of(adder->timelines, first->id),
                             &adder->log->tallies.items[marks->first_tally + i], &times[i]);
    free(times);
    return is_added;
}

static void take_site(void *context, const struct letter *letter)
{
    const struct adder *adder = context;
    const struct site_letter *sent = letter->data;
    const char *function = strchr(sent->texts, '\0') + 1, *file = strchr(function, '\0') + 1;
    const struct call_sums *more = &sent->sums;
    struct call_sums *sums =
        sums_of(adder->costs, (struct site_cost){sent->texts, function, file, .line = sent->line});

    if (!mail_check(adder->timelines->mail, sums))
        return;
    add_amounts(sums, more->count, more->has_bytes ? more->bytes : UNKNOWN, &more->times);
    add_spread(sums, more);
}

static void take_path(void *context, const struct letter *letter)
{
    const struct adder *adder = context;
    const struct path_letter *sent = letter->data;

    mail_check(adder->timelines->mail, add_path(adder->costs, sent->path, sent->total_ns));
}

static void send_costs(const struct site_costs *costs, struct mail *mail)
{
    for (size_t i = 0; i < costs->all.count; i++) {
        const struct site_cost *site = &costs->all.items[i];
        size_t size = strlen(site->name) + strlen(site->function) + strlen(site->file) + 3;
        struct site_letter *letter = mail_write(mail, 0, LETTER_SITE, sizeof *letter + size);

        if (!letter)
            return;
        *letter = (struct site_letter){site->sums, site->line};
        stpcpy(stpcpy(stpcpy(letter->texts, site->name) + 1, site->function) + 1, site->file);
    }
    for (size_t i = 0; i < costs->paths.entries.count; i++) {
        const struct string_entry *path = costs->paths.entries.items[i];

        mail_send_joined(mail, 0, LETTER_PATH, &path->value, sizeof path->value, path->text,
                         strlen(path->text) + 1);
    }
}

static int compare_sites(const void *left, const void *right)
{
    const struct site_cost *a = left, *b = right;
    int order = COMPARE(call_times_total_ns(&b->sums.times), call_times_total_ns(&a->sums.times));

    order = order ?: strcmp(a->name, b->name);
    order = order ?: strcmp(a->file, b->file);
    order = order ?: COMPARE(a->line, b->line);
    return order ?: strcmp(a->function, b->function);
}

bool site_costs_gather(struct site_costs *costs, const struct call_log *log,
                       const struct timelines *timelines, const struct analysis_options *options)
{
    static letter_handler *const handlers[] = {
        [LETTER_SITE] = take_site, [LETTER_PATH] = take_path};
    struct adder adder = {costs, log, timelines, options};
    struct mail *mail = timelines->mail;
    int64_t has_stacks = log->has_stacks;

    for (size_t i = 0; i < timelines->run->ranks.count && !mail->failed_here; i++)
        if (timelines->ranks[i].all.count)
            mail_check(mail, add_rank(&adder, &timelines->ranks[i]));
    for (size_t i = 0; i < costs->all.count; i++)
        call_sums_close(&costs->all.items[i].sums);
    if (mail->team->member && !mail->failed_here)
        send_costs(costs, mail);
    mail_deliver(mail, handlers, &adder);
    map_free(&costs->numbers);
    if (costs->all.count)
        qsort(costs->all.items, costs->all.count, sizeof *costs->all.items, compare_sites);
    for (size_t i = 0; i < timelines->left_out.periods.count; i++)
        mail_check(mail, ARRAY_PUSH(costs->left_out.periods, timelines->left_out.periods.items[i]));
    costs->run = (struct period){timelines->start_ns, timelines->end_ns};
    bool is_gathered = mail_maximum(mail, &has_stacks, 1);

    costs->has_paths = options->wants_call_paths;
    costs->has_stacks = has_stacks;
    return is_gathered;
}

int64_t site_costs_judged_ns(const struct site_costs *costs, struct period period)
{
    const struct left_out *left_out = &costs->left_out;
    int64_t from_ns = MAX(left_out_crop(left_out, period.from_ns), costs->run.from_ns);
    int64_t to_ns = period.to_ns == INT64_MAX
                        ? costs->run.to_ns
                        : MIN(left_out_crop(left_out, period.to_ns), costs->run.to_ns);

    return to_ns > from_ns ? to_ns - from_ns : 0;
}

void site_costs_free(struct site_costs *costs)
{
    ARRAY_FREE(costs->all);
    ARRAY_FREE(costs->left_out.periods);
    string_table_free(&costs->paths);
    string_table_free(&costs->texts);
    map_free(&costs->numbers);
}
