#include "sources/io/file_calls.h"

#include "record/facts.h"
#include "record/ring.h"
#include "record/session/session.h"
#include "record/sites.h"
#include "spool/format/file_format.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

enum {
    TINY_CALL_NS = 20000,
    /* A run's slices lie at its start, so this is how far they may be from their calls. */
    LONGEST_RUN_NS = 10000000,
    RUN_RECORD_LIMIT = 16
};

/* It goes on while the thread's ring is as its last record left it. */
struct run {
    const struct ring *ring;
    uint64_t sequence, start_ticks;
    uint32_t used, count;
    struct file_calls_record *records[RUN_RECORD_LIMIT];
};

static FAST_THREAD_LOCAL struct run run;
static uint32_t sites[FILE_FUNCTION_COUNT];
static uint64_t tiny_call_ticks, longest_run_ticks;

static void find_limits(void)
{
    struct calibration calibration = clock_calibrate();
    double ns_per_tick = calibration_ns_per_tick(&calibration);

    __atomic_store_n(&longest_run_ticks, (uint64_t)(LONGEST_RUN_NS / ns_per_tick),
                     __ATOMIC_RELAXED);
    __atomic_store_n(&tiny_call_ticks, (uint64_t)(TINY_CALL_NS / ns_per_tick) + 1,
                     __ATOMIC_RELAXED);
}

ALWAYS_INLINE bool is_tiny(uint64_t ticks)
{
    return ticks < __atomic_load_n(&tiny_call_ticks, __ATOMIC_RELAXED);
}

/* A call that is not timed has 0 for its start, and may join any run. */
ALWAYS_INLINE bool run_goes_on(uint64_t start_ticks)
{
    const struct ring *ring = thread_ring;

    return ring == run.ring && ring->chunk.used == run.used &&
           ring->chunk.sequence == run.sequence &&
           (int64_t)(start_ticks - run.start_ticks) <
               (int64_t)__atomic_load_n(&longest_run_ticks, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) void append(const struct file_calls_record *record,
                                             uint64_t start_ticks, bool joins_run)
{
    struct ring_slot slot;

    if (!record->site || !sites_is_shown(record->site))
        return;
    if (!__atomic_load_n(&tiny_call_ticks, __ATOMIC_RELAXED))
        find_limits();
    start_ticks = start_ticks ?: clock_ticks();
    uint32_t *words = ring_open(&slot, start_ticks, RECORD_FILE_CALLS, WORDS_OF(*record));

    if (!words)
        return;
    memcpy(words, record, sizeof *record);
    ring_commit(&slot);
    /* A drain takes the run's other records with it. */
    if (!joins_run || run.count == RUN_RECORD_LIMIT || slot.ring != run.ring ||
        slot.ring->chunk.sequence != run.sequence) {
        run.sequence = slot.ring->chunk.sequence;
        run.start_ticks = start_ticks;
        run.count = 0;
    }
    run.ring = is_tiny(wide_value(record->ticks)) ? slot.ring : NULL;
    run.used = slot.end;
    run.records[run.count++] = (struct file_calls_record *)words;
}

ALWAYS_INLINE struct file_calls_record *record_in_run(uint32_t site, uint32_t file)
{
    for (uint32_t i = run.count; i--;)
        if (run.records[i]->site == site && run.records[i]->file == file)
            return run.records[i]->calls < INT32_MAX ? run.records[i] : NULL;
    return NULL;
}

static void add_calls(uint32_t file, enum file_function function, struct outcome outcome,
                      uint64_t start_ticks, uint64_t end_ticks)
{
    /* A thread that moves to another core may find the counter a few ticks behind. */
    uint64_t ticks = MAX(end_ticks, start_ticks) - start_ticks;

    own_work_begin();
    bool joins_run = is_tiny(ticks) && run_goes_on(start_ticks);
    struct file_calls_record *record = joins_run ? record_in_run(sites[function], file) : NULL;

    if (LIKELY(record)) {
        record->calls += outcome.calls;
        record->failed += outcome.failed;
        record->bytes = wide_from(wide_value(record->bytes) + (uint64_t)outcome.bytes);
        record->ticks = wide_from(wide_value(record->ticks) + ticks);
    } else {
        append(&(struct file_calls_record){sites[function], file, outcome.calls, outcome.failed,
                                           wide_from((uint64_t)outcome.bytes), wide_from(ticks)},
               start_ticks, joins_run);
    }
    own_work_end();
}

void file_call_record(struct file_call call, enum file_function function, struct outcome outcome)
{
    /* Another thread may have ended the session during the call. */
    if (LIKELY(RANKWEAVE_PRIVATE_IS_ON))
        add_calls(call.file, function, outcome, call.start_ticks,
                  call.start_ticks ? clock_ticks() : 0);
}

/* The clock is chosen when the session starts, so the call that starts it is not timed. */
uint64_t file_open_begin(void)
{
    return is_call_of_program() && session_has_started() ? clock_ticks() : 0;
}

int file_open_end(uint64_t start_ticks, enum file_function function, int fd)
{
    uint64_t end_ticks = start_ticks ? clock_ticks() : 0;
    uint32_t file = fd < 0 ? NO_FILE : descriptor_opened(fd);

    if (file || (fd < 0 && may_record_failure()))
        add_calls(file, function, outcome_of(MIN(fd, 0)), start_ticks, end_ticks);
    return fd;
}

/* The child's ring may come to lie where the parent's did. */
static void end_run(void)
{
    run.ring = NULL;
}

#define DESCRIBE_FUNCTION(name, kind) {#name, KIND_FILE_##kind},
#define DESCRIBE_HALVES(name) {#name, KIND_FILE_READ}, {#name, KIND_FILE_WRITE},

/* Making a site allocates, so it cannot wait for the first call, which may be a signal handler's.
 */
__attribute__((constructor)) static void make_sites(void)
{
    static const struct {
        const char *name;
        uint8_t kind;
    } functions[] = {FILE_FUNCTIONS(DESCRIBE_FUNCTION) COPYING_FUNCTIONS(DESCRIBE_HALVES)};
    int saved_errno = errno;

    for (size_t i = 0; i < COUNT_OF(functions); i++)
        sites[i] = sites_id_of_call(functions[i].name, IO_CATEGORY,
                                    (struct meaning){functions[i].kind, LIBRARY_POSIX, 0},
                                    LOCATION_UNKNOWN, 0);
    facts_expect_file_calls();
    pthread_atfork(NULL, NULL, end_run);
    errno = saved_errno;
}
