#include "sources/sample/harvest.h"

#include "clock/clock.h"
#include "record/images.h"
#include "sources/sample/escort.h"
#include "sources/sample/frame_rules.h"
#include "sources/sample/python_codes.h"
#include "sources/sample/python_stack.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

enum {
    FRAME_LIMIT = SAMPLE_DEPTH_LIMIT - 2 /* (kernel) and (truncated) may come on top */
};

struct entry {
    uint64_t time_ns, position;
    struct watched_thread *thread;
    struct stream *stream; /* NULL for the thread's first state */
};

static ARRAY(struct entry) entries;
static uint64_t restated_chunk;

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->position, b->position);
}

static size_t unwind_with_python(const struct entry *entry, const struct plan *plan,
                                 const struct snapshot *snapshot, uint64_t *stack, bool *is_whole)
{
    static struct frame_state states[FRAME_LIMIT];
    struct watched_thread *thread = entry->thread;
    uint64_t natives[FRAME_LIMIT];
    struct unwound_sample sample = {entry->position, entry->time_ns, natives, states, 0, false};

    sample.count = unwind_with_states(snapshot, &thread->trail, natives, states, FRAME_LIMIT,
                                      &sample.is_whole);
    images_locate(natives, sample.count);
    thread->has_run_python = thread->has_run_python || python_stack_shows_python(plan, &sample);
    size_t depth = python_stack_make(plan, &thread->glimpses, &sample, stack, FRAME_LIMIT);
    if (!depth)
        memcpy(stack, natives, (depth = sample.count) * sizeof *stack);
    *is_whole = sample.is_whole;
    return depth;
}

/* The kernel's copy ends at a page that was never touched, as in a large local array. Reading maps
 * the shared page of zeros there, which takes no memory. Before Linux 5.14 this fails. */
static void map_untouched_pages(const struct snapshot *snapshot, uint64_t reach)
{
    uint64_t bottom = snapshot->registers[REGISTER_STACK];
    uint64_t first = (bottom + snapshot->stack_size) & -(uint64_t)getpagesize();

    madvise((void *)(uintptr_t)first, bottom + reach - first, MADV_POPULATE_READ);
}

/* A larger copy costs every later sample, and would not help beyond the largest. */
static void ask_for_more_stack(struct watched_thread *thread, const struct snapshot *snapshot)
{
    uint64_t reach = thread->trail.reach;

    if (!snapshot->stack_size || reach <= snapshot->stack_size || reach > LARGEST_STACK_COPY_SIZE)
        return;
    thread->stack_reach = MAX(thread->stack_reach, reach);
    if (snapshot->stack_size < thread->copy_size)
        map_untouched_pages(snapshot, reach);
}

/* `words` are the registers and the stack. Returns the depth. */
static size_t locate_stack(const struct entry *entry, const struct plan *plan,
                           const uint64_t *words, bool is_in_kernel, uint64_t *stack)
{
    struct snapshot snapshot = {0};
    size_t depth = 0;
    bool is_whole = true;

    if (is_in_kernel)
        stack[depth++] = LOCATION_KERNEL;
    if (*words++ != PERF_SAMPLE_REGS_ABI_NONE) {
        for (size_t i = 0; i < REGISTER_COUNT; i++)
            snapshot.registers[REGISTER_AT(i)] = *words++;
        if (plan->unwinds && *words) {
            snapshot.stack = (const unsigned char *)(words + 1);
            snapshot.stack_size = MIN(words[1 + *words / sizeof *words], *words);
        }
        if (plan->python.layout) {
            depth += unwind_with_python(entry, plan, &snapshot, stack + depth, &is_whole);
        } else {
            size_t count =
                unwind(&snapshot, &entry->thread->trail, stack + depth, FRAME_LIMIT, &is_whole);

            images_locate(stack + depth, count);
            depth += count;
        }
        if (!is_whole)
            ask_for_more_stack(entry->thread, &snapshot);
    }
    if (!is_whole || !depth)
        stack[depth++] = LOCATION_TRUNCATED;
    return depth;
}

static void take_sample(const struct entry *entry, const struct plan *plan,
                        const struct perf_event_header *header)
{
    struct watched_thread *thread = entry->thread;
    const uint64_t *words = (const uint64_t *)(header + 1) + 1;
    uint32_t cpu = (uint32_t)*words++;
    uint64_t stack[SAMPLE_DEPTH_LIMIT];
    double scale = 1;

    if (plan->request.counts)
        words = stream_take_reading(entry->stream, words, thread->counts, &scale);
    thread->counters |= entry->stream->counters;
    if (entry->stream != &thread->groups[0])
        return;
    if (thread->written.state != SAMPLER_RUNNING)
        journal_state(&thread->written, entry->time_ns, SAMPLER_RUNNING, cpu);
    bool is_in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    journal_sample(
        &thread->written, entry->time_ns,
        &(struct sample){(uint32_t)MIN((double)plan->timer.sample_period * scale, UINT32_MAX),
                         thread->counters, thread->counts, stack,
                         locate_stack(entry, plan, words, is_in_kernel, stack)});
    memset(thread->counts, 0, sizeof thread->counts);
    thread->counters = 0;
}

static void take_record(const struct entry *entry, struct plan *plan)
{
    const struct perf_event_header *header = stream_record(entry->stream, entry->position);
    const uint64_t *words = (const uint64_t *)(header + 1);
    const uint64_t *last_word = (const uint64_t *)((const char *)header + header->size) - 1;
    struct journal_thread *written = &entry->thread->written;

    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(entry, plan, header);
        break;
    case PERF_RECORD_SWITCH:
        journal_state(written, entry->time_ns,
                      !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? SAMPLER_RUNNING
                      : header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SAMPLER_PREEMPTED
                                                                           : SAMPLER_BLOCKED,
                      (uint32_t)*last_word);
        break;
    case PERF_RECORD_COMM:
        if (written->id != getpid() && (pid_t)(*words >> 32) == written->id) {
            snprintf(written->name, sizeof written->name, "%s", (const char *)(words + 1));
            journal_name(written, entry->time_ns);
        }
        break;
    case PERF_RECORD_EXIT:
        journal_state(written, entry->time_ns, SAMPLER_UNSEEN, 0);
        entry->thread->has_ended = true;
        break;
    case PERF_RECORD_LOST:
        /* The next reading of a further group includes what its lost ones had. */
        if (entry->stream == &entry->thread->groups[0])
            journal_count_lost(words[1]);
        break;
    case PERF_RECORD_THROTTLE:
        plan_lacks(plan, "some samples", "kernel.perf_event_max_sample_rate held them back");
        break;
    default:
        break;
    }
}

static void take_first_state(const struct entry *entry)
{
    struct watched_thread *thread = entry->thread;

    journal_name(&thread->written, entry->time_ns);
    if (thread->written.state == SAMPLER_UNSEEN && !thread->has_ended)
        journal_state(&thread->written, entry->time_ns, thread->first_state, thread->first_cpu);
    thread->first_ns = 0;
}

/* What there is no memory for stays until the next time. */
static void list_entries(struct watched_thread *thread, uint64_t now_ns, uint64_t clock_offset_ns)
{
    if (thread->first_ns)
        (void)ARRAY_PUSH(entries, (struct entry){MIN(thread->first_ns + clock_offset_ns, now_ns), 0,
                                                 thread, NULL});
    for (struct stream *stream = thread->groups; stream < thread->groups + GROUP_LIMIT; stream++) {
        uint64_t latest_ns = 0;

        for (uint64_t at = stream_tail(stream), head = stream_head(stream); at < head;) {
            struct entry entry = {.position = at, .thread = thread, .stream = stream};
            uint64_t time_ns = stream_skip(stream, &at);

            entry.time_ns = latest_ns = MAX(latest_ns, time_ns);
            if (time_ns > now_ns || !ARRAY_PUSH(entries, entry))
                break;
        }
    }
}

static void restate(const thread_list *threads, uint64_t time_ns)
{
    for (size_t i = 0; i < threads->count; i++) {
        struct journal_thread *written = &threads->items[i]->written;

        if (written->state == SAMPLER_UNSEEN)
            continue;
        journal_name(written, time_ns);
        journal_state(written, time_ns, written->state, written->cpu);
    }
    restated_chunk = journal_chunk();
}

size_t harvest(const thread_list *threads, struct plan *plan, uint64_t now_ns, bool is_last)
{
    uint64_t clock_offset_ns = now_ns - clock_monotonic_ns();
    bool is_sorted = true;

    entries.count = 0;
    for (size_t i = 0; i < threads->count; i++)
        list_entries(threads->items[i], now_ns, clock_offset_ns);
    for (size_t i = 1; is_sorted && i < entries.count; i++)
        is_sorted = entries.items[i - 1].time_ns <= entries.items[i].time_ns;
    if (!is_sorted)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);
    if (entries.count && plan->unwinds)
        frame_rules_refresh();
    for (size_t i = 0; i < entries.count; i++) {
        struct entry *entry = &entries.items[i];

        if (!entry->stream) {
            take_first_state(entry);
            continue;
        }
        if (i + 1 < entries.count && entry[1].stream)
            stream_prefetch(entry[1].stream, entry[1].position);
        take_record(entry, plan);
        stream_skip(entry->stream, &entry->position);
        stream_release(entry->stream, entry->position);
    }
    for (size_t i = 0; i < threads->count; i++) {
        struct watched_thread *thread = threads->items[i];

        if ((is_last || thread->has_ended) && thread->written.state != SAMPLER_UNSEEN)
            journal_state(&thread->written, now_ns, SAMPLER_UNSEEN, 0);
    }
    if (restated_chunk != journal_chunk())
        restate(threads, now_ns);
    return entries.count;
}

void harvest_free(bool is_forked_child)
{
    if (is_forked_child)
        entries.items = NULL;
    ARRAY_FREE(entries);
    restated_chunk = 0;
    frame_rules_free(is_forked_child);
    python_codes_free(is_forked_child);
    escort_forget();
}
