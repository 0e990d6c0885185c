#include "sources/sample/glimpses.h"

#include "sources/sample/escort.h"
#include "sources/sample/python_codes.h"

#include <time.h>

enum {
    /* From a sample to the switch that it causes, the thread is in the kernel. In a virtual machine
     * that takes tens of microseconds. */
    SWITCH_DELAY_LIMIT_NS = 100000,
    READING_DELAY_LIMIT_NS = 250000,
    ALWAYS_CHECKED_FRAMES = 2
};

/* The newest sample, and what has followed it. */
struct news {
    uint64_t head, position, time_ns, oldest_ns;
    uint32_t cpu;
    unsigned samples;
    bool has_stood_still;
};

static struct news read_news(const struct stream *stream, uint64_t from)
{
    struct news news = {.head = stream_head(stream)};
    bool follows_sample = false;

    for (uint64_t at = from; at < news.head;) {
        const struct perf_event_header *header = stream_header(stream, at);
        uint64_t position = at, time_ns = stream_skip(stream, &at);

        news.has_stood_still = follows_sample && header->type == PERF_RECORD_SWITCH &&
                               header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT &&
                               time_ns - news.time_ns < SWITCH_DELAY_LIMIT_NS;
        follows_sample = header->type == PERF_RECORD_SAMPLE;
        if (!follows_sample)
            continue;
        news.oldest_ns = news.samples++ ? news.oldest_ns : time_ns;
        news.position = position;
        news.time_ns = time_ns;
        news.cpu = stream_sample_cpu(stream, position);
    }
    return news;
}

static bool is_same_frame(const struct cpython_frame *a, const struct cpython_frame *b)
{
    return a->code == b->code && a->instruction == b->instruction && a->anchor == b->anchor;
}

static bool place_frame(const struct cpython *python, struct placed_frame *placed, uint64_t time_ns)
{
    struct known_code *code = python_codes_at(python, placed->frame.code, time_ns);

    placed->location = 0;
    if (!code || placed->frame.instruction > known_code_head(code)->end)
        return false;
    return known_code_is_our_wrapper(code) ||
           !cpython_has_begun(&placed->frame, known_code_head(code)) ||
           (placed->location = known_code_locate(python, code, placed->frame.instruction));
}

/* Callers that have not moved keep their locations, which saves a system call for each. */
static bool place_frames(struct glimpses *glimpses, const struct cpython *python,
                         const struct cpython_frame *frames, size_t count, uint64_t time_ns,
                         bool *is_unchanged)
{
    size_t same = 0;

    while (same < MIN(count, glimpses->latest.count) &&
           is_same_frame(&glimpses->latest.items[same].frame, &frames[count - 1 - same]))
        same++;
    *is_unchanged = same == count && count == glimpses->latest.count;
    glimpses->latest.count = MIN(same, count - MIN(count, (size_t)ALWAYS_CHECKED_FRAMES));
    while (glimpses->latest.count < count) {
        struct placed_frame placed = {frames[count - 1 - glimpses->latest.count], 0};

        if (!place_frame(python, &placed, time_ns) || !ARRAY_PUSH(glimpses->latest, placed))
            return false;
    }
    return count;
}

static void keep_latest(struct glimpses *glimpses, uint64_t position, uint64_t code_start)
{
    size_t count = glimpses->latest.count;

    if (glimpses->taken == glimpses->kept.count)
        glimpses->taken = glimpses->kept.count = glimpses->frames.count = 0;
    if (!ARRAY_RESERVE(glimpses->frames, glimpses->frames.count + count) ||
        !ARRAY_PUSH(glimpses->kept,
                    (struct glimpse){position, code_start, glimpses->frames.count, count}))
        return;
    while (count--) {
        const struct placed_frame *placed = &glimpses->latest.items[count];

        glimpses->frames.items[glimpses->frames.count++] =
            (struct anchored_frame){placed->location, placed->frame.anchor};
    }
}

static uint64_t ns_since(uint64_t time_ns)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - time_ns;
}

void glimpses_catch(struct glimpses *glimpses, const struct plan *plan, const struct stream *stream,
                    pid_t thread)
{
    const struct cpython *python = &plan->python;
    struct news news = read_news(stream, MAX(glimpses->seen_up_to, stream_tail(stream)));
    struct cpython_frame frames[SAMPLE_DEPTH_LIMIT];
    bool is_unchanged;

    glimpses->seen_up_to = news.head;
    if (!news.samples)
        return;
    glimpses->state = cpython_find_thread(python, thread, glimpses->state);
    glimpses->samples_outside_python =
        glimpses->state ? 0 : glimpses->samples_outside_python + news.samples;
    if (!glimpses->state)
        return;
    size_t count = cpython_walk(python, glimpses->state, frames, COUNT_OF(frames));
    bool is_prompt = ns_since(news.time_ns) < READING_DELAY_LIMIT_NS;
    /* Either the thread has not run since, or it is in one long call on another CPU. After a sample
     * that we missed, both may be mere chance. */
    if (place_frames(glimpses, python, frames, count, news.oldest_ns, &is_unchanged) &&
        news.samples == 1 &&
        ((news.has_stood_still && stream_head(stream) == news.head) || (is_prompt && is_unchanged)))
        keep_latest(glimpses, news.position, frames->code + python->layout->code_instructions);
    escort_follow(thread, news.cpu, news.time_ns, plan->timer.sample_period);
}

const struct glimpse *glimpses_take(struct glimpses *glimpses, uint64_t position)
{
    const struct glimpse *glimpse = NULL;

    while (glimpses->taken < glimpses->kept.count &&
           glimpses->kept.items[glimpses->taken].position <= position)
        glimpse = &glimpses->kept.items[glimpses->taken++];
    return glimpse && glimpse->position == position ? glimpse : NULL;
}

void glimpses_free(struct glimpses *glimpses)
{
    ARRAY_FREE(glimpses->kept);
    ARRAY_FREE(glimpses->frames);
    ARRAY_FREE(glimpses->latest);
    *glimpses = (struct glimpses){0};
}
