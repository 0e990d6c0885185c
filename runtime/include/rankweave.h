/* rankweave: your own events, on one timeline with every rank's MPI calls.
 *
 *     void step(int number)
 *     {
 *         RANKWEAVE_SPAN("step");
 *         RANKWEAVE_ARGS(rankweave_int("number", number));
 *         ...
 *     }
 *
 * Events are recorded after rankweave_enable(), under `rankweave run`, and with librankweave-mpi
 * linked or preloaded. Otherwise they do nothing. Any thread may record; a signal handler may not.
 * Texts are copied, and any of them may be NULL. No function changes errno.
 *
 * With -DRANKWEAVE_DISABLE it all compiles away, and there is nothing to link. */
#ifndef RANKWEAVE_H
#define RANKWEAVE_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Names with "private" in them are not part of the API. RANKWEAVE_OFF says what a function does
 * under RANKWEAVE_DISABLE. */
#ifdef RANKWEAVE_DISABLE
#define RANKWEAVE_API static inline
#define RANKWEAVE_OFF(value) \
    {                        \
        return value;        \
    }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#else
#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__)
#define RANKWEAVE_API __attribute__((visibility("default"), noplt))
#else
#define RANKWEAVE_API __attribute__((visibility("default")))
#endif
#define RANKWEAVE_OFF(value) ;
#endif

/* clang-format off */

/* Control. Functions that can fail return 0 or an errno value. */

typedef enum rankweave_format {
    RANKWEAVE_FORMAT_JSON,
    RANKWEAVE_FORMAT_JSON_GZIP,
    RANKWEAVE_FORMAT_JSON_ARRAY, /* appends to an open-ended array, under a file lock */
    RANKWEAVE_FORMAT_PERFETTO,
    RANKWEAVE_FORMAT_NATIVE
} rankweave_format;

/* Starts tracing. The extension picks the format, and NULL is PROGRAM.trace.json. The trace is
 * written by rankweave_flush(), by rankweave_disable() and at exit. EALREADY if the program has
 * enabled tracing before, EPERM in a child, EINVAL for an unknown extension. */
RANKWEAVE_API int rankweave_enable(const char *path) RANKWEAVE_OFF(ENOSYS)
RANKWEAVE_API int rankweave_enable_as(const char *path, rankweave_format format)
    RANKWEAVE_OFF(ENOSYS)
/* The descriptor stays the caller's, who may close it at once. */
RANKWEAVE_API int rankweave_enable_fd(int fd, rankweave_format format) RANKWEAVE_OFF(ENOSYS)
/* Does nothing if tracing is off. EPERM in a child. */
RANKWEAVE_API int rankweave_disable(void) RANKWEAVE_OFF(0)
RANKWEAVE_API int rankweave_flush(void) RANKWEAVE_OFF(0)

RANKWEAVE_API int rankweave_is_enabled(void) RANKWEAVE_OFF(0)
/* Whether an enable would now be accepted. */
RANKWEAVE_API int rankweave_can_enable(void) RANKWEAVE_OFF(0)
/* False in the child of a traced process. */
RANKWEAVE_API int rankweave_is_controllable(void) RANKWEAVE_OFF(0)

/* "io,net*" records only those, "-debug" all but that, and NULL all. */
RANKWEAVE_API int rankweave_set_categories(const char *list) RANKWEAVE_OFF(0)

/* Takes the finished events out of the trace, as a JSON array that the caller frees with free().
 * NULL if tracing is off, or on failure. */
RANKWEAVE_API char *rankweave_drain(void) RANKWEAVE_OFF(NULL)
/* Adds a JSON array of Chrome trace events. EINVAL if it is none. */
RANKWEAVE_API int rankweave_add_events(const char *json) RANKWEAVE_OFF(0)

/* Arguments. Make them with the functions below. */

typedef enum rankweave_type {
    RANKWEAVE_TYPE_INT = 1,
    RANKWEAVE_TYPE_FLOAT,
    RANKWEAVE_TYPE_BOOL,
    RANKWEAVE_TYPE_STRING
} rankweave_type;

typedef struct rankweave_arg {
    const char *key;
    rankweave_type type;
    int64_t integer;
    double real;
    const char *text;
} rankweave_arg;

static inline rankweave_arg rankweave_int(const char *key, int64_t value)
{
    rankweave_arg arg = {key, RANKWEAVE_TYPE_INT, value, 0, NULL};
    return arg;
}

static inline rankweave_arg rankweave_float(const char *key, double value)
{
    rankweave_arg arg = {key, RANKWEAVE_TYPE_FLOAT, 0, value, NULL};
    return arg;
}

static inline rankweave_arg rankweave_bool(const char *key, int value)
{
    rankweave_arg arg = {key, RANKWEAVE_TYPE_BOOL, value != 0, 0, NULL};
    return arg;
}

static inline rankweave_arg rankweave_string(const char *key, const char *value)
{
    rankweave_arg arg = {key, RANKWEAVE_TYPE_STRING, 0, 0, value};
    return arg;
}

/* Spans. The macros at the end are the usual way to them. */

/* A place in the source. One made by hand must be writable and have `id` and `reserved` zero. Its
 * strings are copied on first use. */
typedef struct rankweave_site {
    const char *name;
    const char *category;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t id;
    uint64_t reserved;
} rankweave_site;

/* The process's one site with these contents. It lasts for ever. */
RANKWEAVE_API rankweave_site *rankweave_site_for(const char *name, const char *category,
    const char *function, const char *file, uint32_t line) RANKWEAVE_OFF(NULL)

/* Open a span on the calling thread, and close its innermost one, if it has one. */
RANKWEAVE_API void rankweave_begin(rankweave_site *site) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_begin_named(const char *name, const char *category)
    RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_end(void) RANKWEAVE_OFF()

/* These add to the calling thread's innermost span. */
RANKWEAVE_API void rankweave_span_args(const rankweave_arg *args, size_t count)
    RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_span_text(const char *text) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_span_color(uint32_t rgb) RANKWEAVE_OFF()

/* Other events. `args` may be NULL. */

/* CLOCK_MONOTONIC. Wherever a time is given, it is one of these or Unix time, in nanoseconds. */
RANKWEAVE_API int64_t rankweave_now_ns(void) RANKWEAVE_OFF(0)

RANKWEAVE_API void rankweave_add_slice(const char *track, const char *name,
    const char *category, int64_t start_ns, int64_t end_ns, const rankweave_arg *args,
    size_t count) RANKWEAVE_OFF()

/* A span that may overlap others and end on any thread. Name, category and id must agree. */
RANKWEAVE_API void rankweave_async_begin(const char *name, const char *category,
    uint64_t id, const rankweave_arg *args, size_t count) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_async_end(const char *name, const char *category,
    uint64_t id, const rankweave_arg *args, size_t count) RANKWEAVE_OFF()

RANKWEAVE_API void rankweave_instant(const char *name, const char *category,
    const rankweave_arg *args, size_t count) RANKWEAVE_OFF()

typedef enum rankweave_level {
    RANKWEAVE_LEVEL_DEBUG,
    RANKWEAVE_LEVEL_INFO,
    RANKWEAVE_LEVEL_WARNING,
    RANKWEAVE_LEVEL_ERROR
} rankweave_level;

RANKWEAVE_API void rankweave_log(rankweave_level level, const char *text) RANKWEAVE_OFF()
__attribute__((format(printf, 2, 3)))
RANKWEAVE_API void rankweave_logf(rankweave_level level, const char *format, ...)
    RANKWEAVE_OFF()

RANKWEAVE_API void rankweave_counter(const char *name, double value) RANKWEAVE_OFF()
/* Each integer or float is the value of one series. */
RANKWEAVE_API void rankweave_counters(const char *name, const char *category,
    const rankweave_arg *series, size_t count) RANKWEAVE_OFF()

/* Ends one frame, such as a training step, and starts the next. NULL is the default series. */
RANKWEAVE_API void rankweave_frame(const char *name) RANKWEAVE_OFF()

/* An arrow through the places that give the same name and id, in any thread or rank. */
RANKWEAVE_API void rankweave_flow_begin(const char *name, uint64_t id) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_flow_step(const char *name, uint64_t id) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_flow_end(const char *name, uint64_t id) RANKWEAVE_OFF()

/* The address is never read. NULL is the default pool. */
RANKWEAVE_API void rankweave_allocated(const char *pool, const void *address, size_t size)
    RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_freed(const char *pool, const void *address) RANKWEAVE_OFF()

typedef enum rankweave_lock_mode {
    RANKWEAVE_LOCK_EXCLUSIVE,
    RANKWEAVE_LOCK_SHARED
} rankweave_lock_mode;

/* `lock` is any address that stands for it. A wait ends when the thread obtains the lock or gives
 * up. rankweave_pthread.h has ready wrappers. */
RANKWEAVE_API void rankweave_lock_wait(const char *name, const void *lock,
    rankweave_lock_mode mode) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_lock_obtained(const char *name, const void *lock,
    rankweave_lock_mode mode) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_lock_gave_up(const char *name, const void *lock)
    RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_lock_released(const char *name, const void *lock)
    RANKWEAVE_OFF()

/* Names and metadata. These also hold if they are set while tracing is off. */

RANKWEAVE_API void rankweave_set_process_name(const char *name) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_set_thread_name(const char *name) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_set_metadata(const rankweave_arg *args, size_t count)
    RANKWEAVE_OFF()
/* `tags` has commas between them. What is NULL or negative is left as it was. */
RANKWEAVE_API void rankweave_set_benchmark(const char *name, const char *description,
    const char *story, const char *tags, int64_t run_index, const char *label) RANKWEAVE_OFF()
/* `axis` is "tp", "cp", "dp", "pp" or "ep". */
RANKWEAVE_API int rankweave_set_coordinate(const char *axis, int32_t coordinate)
    RANKWEAVE_OFF(0)

/* Clocks, for `rankweave merge` to align processes that share no MPI. One process asks another to
 * call rankweave_clock_sync(). When that has happened, it gives the time at which it asked. */

RANKWEAVE_API void rankweave_clock_sync(const char *sync_id) RANKWEAVE_OFF()
RANKWEAVE_API void rankweave_clock_sync_issued(const char *sync_id, int64_t issued_ns)
    RANKWEAVE_OFF()
/* A clock that several processes can read, such as a PTP clock, reads `time_ns` now. */
RANKWEAVE_API void rankweave_clock_snapshot(const char *clock, int64_t time_ns)
    RANKWEAVE_OFF()

#undef RANKWEAVE_API
#undef RANKWEAVE_OFF

static inline void rankweave_private_leave_scope(const int *has_begun)
{
    if (*has_begun)
        rankweave_end();
}

/* clang-format on */

/* Time the rest of the enclosing scope, however it is left. Names and categories are string
 * literals, except that of RANKWEAVE_SPAN_NAMED, which is evaluated only while tracing. */
#define RANKWEAVE_SPAN(name) RANKWEAVE_SPAN_IN("span", name)
#define RANKWEAVE_SPAN_IN(category, name) RANKWEAVE_PRIVATE_SPAN("" category, "" name, __COUNTER__)
#define RANKWEAVE_FUNCTION() RANKWEAVE_PRIVATE_SPAN("span", __func__, __COUNTER__)
#define RANKWEAVE_SPAN_NAMED(category, name)                                                  \
    RANKWEAVE_PRIVATE_SCOPE(rankweave_site_for(name, category, __func__, __FILE__, __LINE__), \
                            __COUNTER__)

/* The same for a span that does not follow a scope. */
#define RANKWEAVE_BEGIN(name) RANKWEAVE_BEGIN_IN("span", name)
#define RANKWEAVE_BEGIN_IN(category, name)                                    \
    do {                                                                      \
        RANKWEAVE_PRIVATE_SITE(rankweave_private_site, "" category, "" name); \
        if (RANKWEAVE_PRIVATE_IS_ON)                                          \
            rankweave_begin(&rankweave_private_site);                         \
    } while (0)
#define RANKWEAVE_END() (RANKWEAVE_PRIVATE_IS_ON ? rankweave_end() : (void)0)

/* Adds arguments to the innermost span. They are evaluated only while tracing. */
#define RANKWEAVE_ARGS(...)                                                             \
    do {                                                                                \
        if (RANKWEAVE_PRIVATE_IS_ON) {                                                  \
            const rankweave_arg rankweave_private_args[] = {__VA_ARGS__};               \
            rankweave_span_args(rankweave_private_args,                                 \
                                sizeof rankweave_private_args / sizeof(rankweave_arg)); \
        }                                                                               \
    } while (0)

#ifdef RANKWEAVE_DISABLE
#pragma GCC diagnostic pop
#define RANKWEAVE_PRIVATE_IS_ON 0
#define RANKWEAVE_PRIVATE_SITE(variable, category, name) \
    rankweave_site variable __attribute__((unused)) = {NULL, NULL, NULL, NULL, 0, 0, 0}
#else
/* Nonzero while a begin must be recorded, if only so that its end is not taken for another's. */
extern __attribute__((visibility("default"))) int rankweave_private_is_on;
#define RANKWEAVE_PRIVATE_IS_ON __atomic_load_n(&rankweave_private_is_on, __ATOMIC_RELAXED)
#define RANKWEAVE_PRIVATE_SITE(variable, category, name) \
    static rankweave_site variable = {name, category, __func__, __FILE__, __LINE__, 0, 0}
#endif

#define RANKWEAVE_PRIVATE_SPAN(category, name, number) \
    RANKWEAVE_PRIVATE_NUMBERED_SPAN(category, name, number)
#define RANKWEAVE_PRIVATE_NUMBERED_SPAN(category, name, number)             \
    RANKWEAVE_PRIVATE_SITE(rankweave_private_site##number, category, name); \
    RANKWEAVE_PRIVATE_SCOPE(&rankweave_private_site##number, number)
#define RANKWEAVE_PRIVATE_SCOPE(site, number) RANKWEAVE_PRIVATE_NUMBERED_SCOPE(site, number)
#define RANKWEAVE_PRIVATE_NUMBERED_SCOPE(site, number)              \
    __attribute__((cleanup(rankweave_private_leave_scope), unused)) \
    const int rankweave_private_scope##number =                     \
        RANKWEAVE_PRIVATE_IS_ON ? (rankweave_begin(site), 1) : 0

#ifdef __cplusplus
}
#endif

#endif
