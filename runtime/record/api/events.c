/* The public functions for events other than spans and locks. */
#include <rankweave.h>

#include "clock/clock.h"
#include "record/api/note.h"
#include "record/api/quick_note.h"
#include "record/api/span.h"
#include "record/session/session.h"
#include "record/sites.h"
#include "record/stacks.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *or_else(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

static __attribute__((noinline)) void record(enum note_type type, const char *name,
                                             const char *category, uint64_t value,
                                             const rankweave_arg *args, size_t count)
{
    note_append(&(struct note){type, note_site(name, category), {value}, NULL, args, count, 0});
}

ALWAYS_INLINE void record_quickly(enum note_type type, const char *name, const char *category,
                                  const rankweave_arg *args, size_t count)
{
    if (UNLIKELY(!notes_may_be_quick() ||
                 !note_append_quickly(type, sites_id_of_name(name, category), args, count)))
        record(type, name, category, 0, args, count);
}

void rankweave_span_args(const rankweave_arg *args, size_t count)
{
    if (LIKELY(notes_may_be_quick() && note_append_quickly(NOTE_ARGUMENTS, 0, args, count)))
        return;
    if (session_is_recording() && !session_is_locked_here && !span_is_skipped())
        note_append(&(struct note){NOTE_ARGUMENTS, .args = args, .arg_count = count});
}

void rankweave_span_text(const char *text)
{
    rankweave_arg arg = rankweave_string("text", text);

    rankweave_span_args(&arg, 1);
}

void rankweave_span_color(uint32_t rgb)
{
    char text[] = "#rrggbb";
    rankweave_arg arg = rankweave_string("color", text);

    for (int digit = 6; digit; digit--, rgb >>= 4)
        text[digit] = "0123456789abcdef"[rgb % 16];
    rankweave_span_args(&arg, 1);
}

int64_t rankweave_now_ns(void)
{
    return clock_steady_ns();
}

void rankweave_add_slice(const char *track, const char *name, const char *category,
                         int64_t start_ns, int64_t end_ns, const rankweave_arg *args, size_t count)
{
    note_append(&(struct note){NOTE_SLICE,
                               note_site(name, category),
                               {(uint64_t)start_ns, (uint64_t)end_ns},
                               or_else(track, "slices"),
                               args,
                               count,
                               0});
}

void rankweave_async_begin(const char *name, const char *category, uint64_t id,
                           const rankweave_arg *args, size_t count)
{
    record(NOTE_ASYNC_BEGIN, name, category, id, args, count);
}

void rankweave_async_end(const char *name, const char *category, uint64_t id,
                         const rankweave_arg *args, size_t count)
{
    record(NOTE_ASYNC_END, name, category, id, args, count);
}

void rankweave_instant(const char *name, const char *category, const rankweave_arg *args,
                       size_t count)
{
    record_quickly(NOTE_INSTANT, name, category, args, count);
}

void rankweave_log(rankweave_level level, const char *text)
{
    static const char *const names[] = {"debug", "info", "warning", "error"};
    rankweave_arg arg = rankweave_string("text", text);

    record(NOTE_INSTANT, names[MIN((unsigned)level, RANKWEAVE_LEVEL_ERROR)], "log", 0, &arg, 1);
}

void rankweave_logf(rankweave_level level, const char *format, ...)
{
    char text[NOTE_TEXT_LIMIT + 2] = "";
    int saved_errno = errno;
    va_list arguments;

    if (!RANKWEAVE_PRIVATE_IS_ON)
        return;
    va_start(arguments, format);
    if (format)
        vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    rankweave_log(level, text);
}

void rankweave_counter(const char *name, double value)
{
    rankweave_arg arg = rankweave_float("value", value);

    record_quickly(NOTE_COUNTER, name, "counter", &arg, 1);
}

void rankweave_counters(const char *name, const char *category, const rankweave_arg *series,
                        size_t count)
{
    record_quickly(NOTE_COUNTER, name, or_else(category, "counter"), series, count);
}

/* A series' first frame starts with the recording. */
static void start_frames(struct known_site *series, int64_t now_ns)
{
    struct session_lock lock = session_lock();

    if (series->frame_generation != session_generation) {
        series->frame_start_ns = MIN(session_identity()->start_ns, now_ns);
        series->frame_count = 0;
        __atomic_store_n(&series->frame_generation, session_generation, __ATOMIC_RELEASE);
    }
    session_unlock(lock);
}

void rankweave_frame(const char *name)
{
    rankweave_site contents = {.name = or_else(name, "frame"), .category = "frame"};
    int64_t now_ns = clock_steady_ns();

    if (!note_site(contents.name, contents.category))
        return;
    struct known_site *series = sites_find(&contents);
    if (__atomic_load_n(&series->frame_generation, __ATOMIC_ACQUIRE) != session_generation_now())
        start_frames(series, now_ns);
    int64_t start_ns = __atomic_exchange_n(&series->frame_start_ns, now_ns, __ATOMIC_RELAXED);
    rankweave_arg index =
        rankweave_int("index", __atomic_fetch_add(&series->frame_count, 1, __ATOMIC_RELAXED));
    rankweave_add_slice(or_else(name, "frames"), contents.name, contents.category, start_ns, now_ns,
                        &index, 1);
}

void rankweave_flow_begin(const char *name, uint64_t id)
{
    record(NOTE_FLOW_START, name, "flow", id, NULL, 0);
}

void rankweave_flow_step(const char *name, uint64_t id)
{
    record(NOTE_FLOW_STEP, name, "flow", id, NULL, 0);
}

void rankweave_flow_end(const char *name, uint64_t id)
{
    record(NOTE_FLOW_END, name, "flow", id, NULL, 0);
}

void rankweave_allocated(const char *pool, const void *address, size_t size)
{
    uint32_t site = address ? note_site(or_else(pool, "heap"), "memory") : 0;

    if (site)
        note_append(&(struct note){NOTE_ALLOCATED, site, .values = {(uintptr_t)address, size},
                                   .stack = stacks_here(STACKS_OF_ALLOCATIONS)});
}

void rankweave_freed(const char *pool, const void *address)
{
    if (address)
        record(NOTE_FREED, or_else(pool, "heap"), "memory", (uintptr_t)address, NULL, 0);
}

/* The point is also a definition, so that aligning needs no pass over the events. */
static void record_sync_point(const char *kind, const rankweave_arg *args, size_t count,
                              int64_t round_trip_ns, int64_t reading_ns)
{
    const char *name = or_else(args[0].text, "");
    uint32_t site = note_site(kind, "clock_sync");
    struct sync_point_block point = {(int64_t)clock_ticks(), round_trip_ns, reading_ns};

    note_append(&(struct note){NOTE_INSTANT, site, .args = args, .arg_count = count});
    if (site)
        session_define(BLOCK_SYNC_POINT, &point, name, strnlen(name, NOTE_TEXT_LIMIT));
}

void rankweave_clock_sync(const char *sync_id)
{
    rankweave_arg arg = rankweave_string("sync_id", sync_id);

    record_sync_point("clock_sync", &arg, 1, NO_SYNC_TIME, NO_SYNC_TIME);
}

void rankweave_clock_sync_issued(const char *sync_id, int64_t issued_ns)
{
    /* This may start the session, which takes time that has to count. */
    if (!note_site("clock_sync", "clock_sync"))
        return;
    int64_t now_ns = is_unix_time(issued_ns) ? clock_wall_ns() : clock_steady_ns();
    int64_t round_trip_ns = now_ns - MAX(MIN(issued_ns, now_ns), 0);
    rankweave_arg args[] = {rankweave_string("sync_id", sync_id),
                            rankweave_int("round_trip_ns", round_trip_ns)};

    record_sync_point("clock_sync", args, COUNT_OF(args), round_trip_ns, NO_SYNC_TIME);
}

void rankweave_clock_snapshot(const char *clock, int64_t time_ns)
{
    rankweave_arg args[] = {rankweave_string("clock", clock), rankweave_int("time_ns", time_ns)};

    record_sync_point("clock_snapshot", args, COUNT_OF(args), NO_SYNC_TIME,
                      MAX(time_ns, NO_SYNC_TIME + 1));
}
