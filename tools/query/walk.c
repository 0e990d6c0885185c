#include "query/walk.h"

#include "base/binary_search.h"
#include "base/hash.h"
#include "base/string_table.h"
#include "trace/model/names.h"

#include <stdio.h>
#include <string.h>

enum {
    BATCH = 256,
    NESTING_ROLES = ROLE_ZONE | ROLE_GPU_ZONE
};

struct open_item {
    struct walk_site *site;
    int64_t start_ns, children_ns;
    size_t zone; /* 1 more than the index of the innermost zone, which may be this; or 0 */
    int64_t zone_count;
};

static unsigned roles_of_slice(struct meaning meaning)
{
    if (kind_is_gpu_work(meaning.kind) || meaning.library == LIBRARY_NCCL)
        return ROLE_GPU_ZONE | ROLE_GPU_WORK;
    switch (meaning.kind) {
    case KIND_FLOW:
        return 0;
    case KIND_FRAME:
        return ROLE_FRAME;
    case KIND_LOCK_HOLD:
        return ROLE_LOCK_HOLD;
    case KIND_LOCK_WAIT:
        return ROLE_ZONE | ROLE_LOCK_WAIT;
    case KIND_GPU_ANNOTATION:
    case KIND_GPU_SYNC:
        return ROLE_GPU_ZONE;
    default:
        return ROLE_ZONE;
    }
}

/* The annotation that repeats a step of PyTorch's on the GPU has its number too. */
static void describe_steps(struct walk_site *site, const struct steps *steps)
{
    bool may_have_number = site->kind == KIND_PROFILER_STEP || site->kind == KIND_GPU_ANNOTATION ||
                           site->kind == KIND_FRAME;

    site->frame_in_name = may_have_number ? profiler_step_number(site->name) : UNKNOWN;
    site->is_step = steps_are_timed_by(steps, site->source);
    if (site->is_step || (site->frame_in_name >= 0 && site->slice_roles & ROLE_ZONE))
        site->slice_roles |= ROLE_FRAME;
    site->series = site->frame_in_name >= 0 ? PYTORCH_SERIES
                   : site->is_step          ? steps->name
                                            : site->name;
}

void walk_describe_site(struct walk_site *site, const struct site *source, const struct walk *walk)
{
    const struct filter *filter = walk->filter;

    site->source = source && source->name ? source : NULL;
    site->name = site_name(source);
    site->category = site_category(source);
    site->name_hash = hash_add_text(0, site->name);
    site->hash = hash_add_text(site->name_hash, site->category);
    site->source_hash = site->hash;
    if (site->source)
        site->source_hash = hash_add_text(
            hash_add_text(hash_add(site->hash, source->line), source->file), source->function);
    site->kind = site_meaning(source).kind;
    site->torch_backend = torch_backend_of(site->name);
    site->slice_roles = roles_of_slice(site_meaning(source));
    site->instant_role = site->kind == KIND_LOG          ? ROLE_LOG
                         : site->kind == KIND_MEMORY     ? ROLE_MEMORY
                         : is_torch_memory_event(source) ? ROLE_MEMORY | ROLE_INSTANT
                                                         : ROLE_INSTANT;
    describe_steps(site, &walk->steps);
    site->is_selected =
        (any_pattern_matches(&filter->names, site->name) ||
         (site->series != site->name && any_pattern_matches(&filter->names, site->series))) &&
        selection_has_category(&filter->selection, site->category);
    site->is_wanted_parent = any_pattern_matches(&filter->parents, site->name);
}

/* Ids of threads do not survive every format, so later threads of one name get a number. */
static bool name_thread(struct walk_thread *thread, struct string_table *namesakes,
                        const struct filter *filter)
{
    const char *name = *thread->source->name ? thread->source->name : "thread";
    struct string_entry *seen = string_table_add(namesakes, 0, name);

    if (!seen)
        return false;
    if (++seen->value > 1)
        snprintf(thread->name, sizeof thread->name, "%s #%llu", name,
                 (unsigned long long)seen->value);
    else
        snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->hash = hash_add_text(0, thread->name);
    thread->is_selected = any_pattern_matches(&filter->threads, thread->name);
    return true;
}

/* Samples and scheduling count only on their own tracks. In a trace of release 0.1.0 the kinds come
 * from categories, which a program may have used too. */
static unsigned role_on(const struct walk_thread *thread, const struct walk_site *site,
                        unsigned otherwise)
{
    if (thread->source->role == TRACK_ROLE_SCHEDULING)
        return site->kind == KIND_SCHEDULING ? ROLE_SCHEDULING : otherwise;
    if (LIKELY(thread->source->role != TRACK_ROLE_SAMPLES))
        return otherwise;
    return site->kind == KIND_SAMPLE        ? ROLE_SAMPLE
           : site->kind == KIND_STACK_FRAME ? ROLE_STACK_FRAME
                                            : otherwise;
}

static bool describe_threads(struct walk *walk)
{
    const struct process *process = walk->rank->process;
    struct string_table namesakes = {0};
    bool described = ARRAY_EXTEND(walk->threads, process->threads.count);

    for (int of_children = 0; of_children < 2; of_children++) {
        for (size_t i = 0; described && i < process->threads.count; i++) {
            struct walk_thread *thread = &walk->threads.items[i];

            thread->source = &process->threads.items[i];
            if (thread->source->kind == TRACK_ASYNC)
                thread->is_selected = !walk->filter->threads.count;
            else if ((thread->source->subprocess != 0) == of_children)
                described = name_thread(thread, &namesakes, walk->filter);
        }
    }
    string_table_free(&namesakes);
    return described;
}

/* The walk's last site stands for any that is not defined. */
static struct walk_site *site_of(const struct walk *walk, uint32_t site)
{
    return &walk->sites.items[MIN(site, walk->sites.count - 1)];
}

ALWAYS_INLINE bool has_wanted_parent(const struct filter *filter, const struct item *item)
{
    return item->parent ? !filter->only_roots && item->parent->is_wanted_parent
                        : !filter->parents.count;
}

bool walk_selects_as(const struct walk *walk, const struct item *item, const char *name,
                     const char *category)
{
    return item->is_in_range && has_wanted_parent(walk->filter, item) &&
           any_pattern_matches(&walk->filter->names, name) &&
           selection_has_category(&walk->filter->selection, category);
}

static void offer(struct walk *walk, struct item *item)
{
    if (!(item->roles & walk->roles))
        return;
    item->is_in_range = walk_has_in_range(walk, item);
    item->is_selected =
        item->site->is_selected && item->is_in_range && has_wanted_parent(walk->filter, item);
    walk->is_stopped |= !walk->visit(walk->context, item);
}

static struct open_item innermost(const struct walk_thread *thread)
{
    return thread->open.count ? thread->open.items[thread->open.count - 1] : (struct open_item){0};
}

static void begin_slice(struct walk *walk, struct walk_thread *thread, const struct event *begin)
{
    struct open_item open = innermost(thread);

    open.site = site_of(walk, begin->site);
    open.start_ns = begin->time_ns;
    open.children_ns = 0;
    if (role_on(thread, open.site, open.site->slice_roles) & NESTING_ROLES) {
        open.zone = thread->open.count + 1;
        open.zone_count++;
    }
    walk->out_of_memory |= !ARRAY_PUSH(thread->open, open);
}

static bool is_in_step(const struct walk_thread *thread)
{
    for (size_t i = thread->open.count; i--;)
        if (thread->open.items[i].site->is_step)
            return true;
    return false;
}

static void number_frame(struct walk *walk, struct item *frame, struct walk_site *site)
{
    if (!site->is_step)
        frame->frame_index = site->frame_in_name >= 0
                                 ? site->frame_in_name
                                 : item_integer(frame, "index", site->frames_seen++);
    else if (is_in_step(frame->thread))
        frame->roles &= ~(unsigned)ROLE_FRAME;
    else
        frame->frame_index = steps_take_number(&walk->steps, site->source, frame->event);
}

static void end_slice(struct walk *walk, struct walk_thread *thread, const struct event *end,
                      struct open_item slice, int64_t duration_ns)
{
    struct open_item around = innermost(thread);
    struct item item = {.roles = role_on(thread, slice.site, slice.site->slice_roles),
                        .event = end,
                        .site = slice.site,
                        .thread = thread,
                        .start_ns = slice.start_ns,
                        .duration_ns = MAX(duration_ns, 0),
                        .depth = around.zone_count};

    item.self_ns = MAX(item.duration_ns - slice.children_ns, 0);
    if (around.zone && item.roles & NESTING_ROLES) {
        struct open_item *parent = &thread->open.items[around.zone - 1];

        parent->children_ns += MIN(item.duration_ns, INT64_MAX - parent->children_ns);
        item.parent = parent->site;
    }
    if (item.roles & ROLE_FRAME)
        number_frame(walk, &item, slice.site);
    offer(walk, &item);
}

static void offer_point(struct walk *walk, const struct event *event, const struct walk_site *site,
                        unsigned role)
{
    offer(walk, &(struct item){.roles = role,
                               .event = event,
                               .site = site,
                               .thread = &walk->threads.items[event->thread],
                               .start_ns = event->time_ns});
}

static void take(struct walk *walk, const struct event *event)
{
    struct walk_thread *thread = &walk->threads.items[event->thread];
    struct walk_site *site = site_of(walk, event->site);
    struct open_item open = innermost(thread);

    switch (event->kind) {
    case EVENT_BEGIN:
        begin_slice(walk, thread, event);
        break;
    case EVENT_END:
        if (open.site) {
            thread->open.count--;
            end_slice(walk, thread, event, open, event->time_ns - open.start_ns);
        }
        break;
    case EVENT_POLLS:
        end_slice(walk, thread, event, (struct open_item){.site = site, .start_ns = event->time_ns},
                  event->estimated_ns);
        break;
    case EVENT_INSTANT:
        offer_point(walk, event, site, role_on(thread, site, site->instant_role));
        break;
    case EVENT_COUNTER:
        offer_point(walk, event, site, ROLE_COUNTER);
        break;
    case EVENT_RECEIVE:
        if (!(event->flags & EVENT_HIDDEN))
            offer_point(walk, event, open.site ? open.site : site_of(walk, UINT32_MAX),
                        ROLE_MESSAGE);
        break;
    default:
        break;
    }
}

static int64_t bounded(int64_t ns)
{
    const int64_t bound_ns = INT64_C(1) << 61;

    return MAX(MIN(ns, bound_ns), -bound_ns);
}

/* Damage can give a trace any time, and their sums must not overflow. */
static const struct event *within_bounds(struct event *event)
{
    event->time_ns = bounded(event->time_ns);
    if (event->kind == EVENT_POLLS)
        event->estimated_ns = bounded(event->estimated_ns);
    if (event->kind == EVENT_RECEIVE)
        event->sent_ns = bounded(event->sent_ns);
    return event;
}

bool walk_through(struct walk *walk, unsigned roles,
                  bool (*visit)(void *context, const struct item *item), void *context)
{
    struct reader *reader = walk->rank->reader;
    struct event events[BATCH];

    /* Rewinding after the walk would make the reader forget the damage that it has found. */
    reader->rewind(reader);
    walk->roles = roles;
    walk->visit = visit;
    walk->context = context;
    walk->is_stopped = false;
    walk->steps.ended = 0;
    for (size_t i = 0; i < walk->threads.count; i++)
        walk->threads.items[i].open.count = 0;
    for (size_t i = 0; i < walk->sites.count; i++)
        walk->sites.items[i].frames_seen = 0;
    for (size_t count; !walk->is_stopped && !walk->out_of_memory &&
                       (count = reader->read(reader, events, BATCH));)
        for (size_t i = 0; i < count && !walk->is_stopped; i++)
            if (events[i].thread < walk->threads.count)
                take(walk, within_bounds(&events[i]));
    walk->out_of_memory |= reader->out_of_memory;
    return !walk->out_of_memory;
}

struct frame_search {
    struct walk *walk;
    int64_t from_ns, to_ns;
};

static bool widen_to_frame(void *context, const struct item *frame)
{
    struct frame_search *search = context;
    const struct filter *filter = search->walk->filter;
    const char *series = frame->site->series;
    size_t length = filter->frame_series_length;

    if (frame->frame_index < filter->first_frame || frame->frame_index > filter->last_frame ||
        (length ? strncmp(series, filter->frame_series, length) != 0 || series[length]
                : !frame->site->is_step))
        return true;
    search->walk->has_frame = true;
    search->from_ns = MIN(search->from_ns, frame->start_ns);
    search->to_ns = MAX(search->to_ns, frame->start_ns + frame->duration_ns);
    return frame->frame_index < filter->last_frame;
}

static bool narrow_to_frames(struct walk *walk)
{
    struct frame_search search = {walk, INT64_MAX, INT64_MIN};
    bool has_searched = walk_through(walk, ROLE_FRAME, widen_to_frame, &search);

    walk->from_ns = MAX(walk->from_ns, search.from_ns);
    walk->to_ns = MIN(walk->to_ns, search.to_ns);
    return has_searched;
}

static bool note_step(void *context, const struct item *frame)
{
    struct walk *walk = context;
    struct step_period step = {frame->start_ns, frame->start_ns + frame->duration_ns,
                               frame->frame_index};

    walk->out_of_memory |= frame->site->is_step && !ARRAY_PUSH(walk->step_periods, step);
    return true;
}

static int compare_steps(const void *left, const void *right)
{
    const struct step_period *a = left, *b = right;

    return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns);
}

bool walk_find_steps(struct walk *walk)
{
    if (walk->steps.preference && !walk_through(walk, ROLE_FRAME, note_step, walk))
        return false;
    if (walk->step_periods.count)
        qsort(walk->step_periods.items, walk->step_periods.count, sizeof(struct step_period),
              compare_steps);
    return true;
}

static bool has_step_begun(const void *steps, size_t index, int64_t time_ns)
{
    return ((const struct step_period *)steps)[index].start_ns <= time_ns;
}

const struct step_period *walk_step_around(const struct walk *walk, int64_t time_ns)
{
    const struct step_period *steps = walk->step_periods.items;
    size_t begun = lower_bound(steps, 0, walk->step_periods.count, time_ns, has_step_begun);

    return begun && time_ns < steps[begun - 1].end_ns ? &steps[begun - 1] : NULL;
}

int64_t walk_step_at(const struct walk *walk, int64_t time_ns)
{
    const struct step_period *step = walk_step_around(walk, time_ns);

    return step ? step->number : UNKNOWN;
}

bool walk_start(struct walk *walk, const struct run_rank *rank, const struct filter *filter)
{
    const struct selection *selection = &filter->selection;
    const struct process *process = rank->process;

    *walk = (struct walk){.rank = rank,
                          .filter = filter,
                          .from_ns = selection->from_ns ? selection->from_ns : INT64_MIN,
                          .to_ns = selection->to_ns ? selection->to_ns : INT64_MAX};
    steps_choose(&walk->steps, process);
    if (walk->steps.preference < filter->step_preference)
        walk->steps.preference = 0;
    if (!ARRAY_EXTEND(walk->sites, process->sites.count + 1) || !describe_threads(walk))
        return false;
    for (size_t i = 0; i < walk->sites.count; i++)
        walk_describe_site(&walk->sites.items[i],
                           i < process->sites.count ? &process->sites.items[i] : NULL, walk);
    return !filter->has_frame || narrow_to_frames(walk);
}

void walk_free(struct walk *walk)
{
    for (size_t i = 0; i < walk->threads.count; i++)
        ARRAY_FREE(walk->threads.items[i].open);
    ARRAY_FREE(walk->threads);
    ARRAY_FREE(walk->sites);
    ARRAY_FREE(walk->step_periods);
}

size_t sample_depth(const struct item *sample)
{
    return sample->thread->open.count;
}

const struct walk_site *sample_frame(const struct item *sample, size_t depth)
{
    return sample->thread->open.items[depth].site;
}

const char *item_text(const struct item *item, const char *key)
{
    return details_text(event_details(item->event), key);
}

int64_t item_integer(const struct item *item, const char *key, int64_t otherwise)
{
    return details_integer(event_details(item->event), key, otherwise);
}
