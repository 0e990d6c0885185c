#include "query/walk.h"

#include "base/hash.h"
#include "base/string_table.h"

#include <stdio.h>
#include <string.h>

#define DEFAULT_SERIES "frame"
#define PYTORCH_SERIES "ProfilerStep"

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

/* A step of PyTorch's has its number only in its name, as in "ProfilerStep#12". So has the
 * annotation that repeats it on the GPU. */
static int64_t number_of_step(enum site_kind kind, const char *name)
{
    static const char prefix[] = PYTORCH_SERIES "#";

    if ((kind != KIND_PROFILER_STEP && kind != KIND_GPU_ANNOTATION && kind != KIND_FRAME) ||
        strncmp(name, prefix, sizeof prefix - 1) != 0)
        return UNKNOWN;
    name += sizeof prefix - 1;
    return *name && !name[strspn(name, "0123456789")] ? strtoll(name, NULL, 10) : UNKNOWN;
}

static void describe_site(struct walk_site *site, const struct site *source,
                          const struct filter *filter)
{
    site->source = source && source->name ? source : NULL;
    site->series = site->name = site_name(source);
    site->category = site_category(source);
    site->name_hash = hash_add_text(0, site->name);
    site->hash = hash_add_text(site->name_hash, site->category);
    site->source_hash = site->hash;
    if (site->source)
        site->source_hash = hash_add_text(
            hash_add_text(hash_add(site->hash, source->line), source->file), source->function);
    site->kind = site_meaning(source).kind;
    site->slice_roles = roles_of_slice(site_meaning(source));
    site->instant_role = site->kind == KIND_LOG      ? ROLE_LOG
                         : site->kind == KIND_MEMORY ? ROLE_MEMORY
                                                     : ROLE_INSTANT;
    site->frame_in_name = number_of_step(site->kind, site->name);
    if (site->frame_in_name >= 0) {
        site->slice_roles |= site->slice_roles & ROLE_ZONE ? ROLE_FRAME : 0;
        site->series = PYTORCH_SERIES;
    }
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

static void offer(struct walk *walk, struct item *item)
{
    const struct filter *filter = walk->filter;

    if (!(item->roles & walk->roles))
        return;
    item->is_in_range = item->thread->is_selected && item->start_ns >= walk->from_ns &&
                        item->start_ns < walk->to_ns;
    item->is_selected = item->site->is_selected && item->is_in_range &&
                        (item->parent ? !filter->only_roots && item->parent->is_wanted_parent
                                      : !filter->parents.count);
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
        item.frame_index = slice.site->frame_in_name >= 0
                               ? slice.site->frame_in_name
                               : item_integer(&item, "index", slice.site->frames_seen++);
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

static bool narrow_to_frame(void *context, const struct item *frame)
{
    struct walk *walk = context;
    const struct filter *filter = walk->filter;
    const char *series = frame->site->series;
    size_t length = filter->frame_series_length;

    walk->has_frame =
        frame->frame_index == filter->frame_index &&
        (length ? strncmp(series, filter->frame_series, length) == 0 && !series[length]
                : strcmp(series, DEFAULT_SERIES) == 0 || strcmp(series, PYTORCH_SERIES) == 0);
    if (walk->has_frame) {
        walk->from_ns = MAX(walk->from_ns, frame->start_ns);
        walk->to_ns = MIN(walk->to_ns, frame->start_ns + frame->duration_ns);
    }
    return !walk->has_frame;
}

bool walk_start(struct walk *walk, const struct run_rank *rank, const struct filter *filter)
{
    const struct selection *selection = &filter->selection;
    const struct process *process = rank->process;

    *walk = (struct walk){.rank = rank,
                          .filter = filter,
                          .from_ns = selection->from_ns ? selection->from_ns : INT64_MIN,
                          .to_ns = selection->to_ns ? selection->to_ns : INT64_MAX};
    if (!ARRAY_EXTEND(walk->sites, process->sites.count + 1) || !describe_threads(walk))
        return false;
    for (size_t i = 0; i < walk->sites.count; i++)
        describe_site(&walk->sites.items[i],
                      i < process->sites.count ? &process->sites.items[i] : NULL, filter);
    return !filter->has_frame || walk_through(walk, ROLE_FRAME, narrow_to_frame, walk);
}

void walk_free(struct walk *walk)
{
    for (size_t i = 0; i < walk->threads.count; i++)
        ARRAY_FREE(walk->threads.items[i].open);
    ARRAY_FREE(walk->threads);
    ARRAY_FREE(walk->sites);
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
