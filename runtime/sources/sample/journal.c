#include "sources/sample/journal.h"

#include "clock/clock.h"
#include "record/ring.h"
#include "sources/sample/stream.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    RELATING_ATTEMPTS = 4,
    TIGHT_ENOUGH_NS = 20000
};

/* Stamps the writer's own changes of name. */
static struct stream stamps;
static double ticks_per_ns;
static uint64_t related_ns, related_ticks, latest_ticks, calibration_due_ticks;

void journal_open(pid_t writer, bool has_events)
{
    struct perf_event_attr event = stream_quiet_event();

    event.comm = 1;
    if (has_events)
        IGNORE(stream_open(&stamps, writer, event, 0, (size_t)getpagesize()));
    latest_ticks = calibration_due_ticks = 0;
}

void journal_close(void)
{
    stream_close(&stamps);
}

void journal_forget(void)
{
    stamps = (struct stream){0};
}

/* In a time namespace, no clock that we can read is the one in the kernel's records. */
static uint64_t read_kernel_clock(void)
{
    uint64_t time_ns = 0;

    if (stamps.page)
        prctl(PR_SET_NAME, SAMPLER_THREAD_NAME);
    uint64_t position = stream_tail(&stamps), head = stream_head(&stamps);
    while (position < head)
        time_ns = stream_skip(&stamps, &position);
    stream_release(&stamps, head);
    return time_ns ? time_ns : clock_monotonic_ns();
}

uint64_t journal_now(void)
{
    uint64_t tightest = UINT64_MAX;

    if (clock_ticks() >= calibration_due_ticks) {
        struct calibration calibration = clock_calibrate();

        ticks_per_ns = 1 / calibration_ns_per_tick(&calibration);
        calibration_due_ticks = 2 * calibration.last_ticks - calibration.first_ticks;
    }
    for (int i = 0; i < RELATING_ATTEMPTS && (double)tightest > TIGHT_ENOUGH_NS * ticks_per_ns;
         i++) {
        uint64_t before = clock_ticks_in_order(), time_ns = read_kernel_clock();
        uint64_t width = clock_ticks_in_order() - before;

        if (width < tightest) {
            tightest = width;
            related_ns = time_ns;
            related_ticks = before + width / 2;
        }
    }
    return related_ns;
}

uint64_t journal_chunk(void)
{
    return thread_ring->chunk.sequence + 1;
}

/* Returns where the note goes, or NULL. */
static uint32_t *open_note(struct ring_slot *slot, uint64_t time_ns, size_t tail_size)
{
    int64_t since = (int64_t)((double)(int64_t)(time_ns - related_ns) * ticks_per_ns);

    latest_ticks = MAX(latest_ticks, related_ticks + (uint64_t)since);
    return ring_open_long(slot, latest_ticks, RECORD_NOTE, WORDS_OF(struct sampler_record),
                          words_of_details((uint32_t)tail_size));
}

/* Returns where the tail goes. */
static void *put_head(uint32_t *words, struct sampler_record record, size_t tail_size)
{
    record.kind_and_type |= (uint32_t)NOTE_SAMPLER << ROLE_SHIFT;
    words = mempcpy(words, &record, sizeof record);
    *words = (uint32_t)tail_size;
    return words + 1;
}

static void append(uint64_t time_ns, struct sampler_record record, const void *tail, size_t size)
{
    struct ring_slot slot;
    uint32_t *words = open_note(&slot, time_ns, size);

    if (!words)
        return;
    memcpy(put_head(words, record, size), tail, size);
    ring_commit(&slot);
}

void journal_name(const struct journal_thread *thread, uint64_t time_ns)
{
    append(time_ns, (struct sampler_record){SAMPLER_NAME, .thread = thread->id}, thread->name,
           sizeof thread->name);
}

void journal_state(struct journal_thread *thread, uint64_t time_ns, enum sampler_kind state,
                   uint32_t cpu)
{
    thread->state = state;
    thread->cpu = cpu;
    append(time_ns, (struct sampler_record){state, thread->id, .value = cpu}, "", 0);
}

void journal_usage(uint64_t time_ns, struct usage_tail usage)
{
    append(time_ns, (struct sampler_record){.kind_and_type = SAMPLER_USAGE}, &usage, sizeof usage);
}

/* Only once there is room is it known in which chunk the sample lies, and so what it can share. */
void journal_sample(struct journal_thread *thread, uint64_t time_ns, const struct sample *sample)
{
    uint64_t tail[COUNTER_COUNT + SAMPLE_DEPTH_LIMIT];
    size_t count = 0, shared = 0, depth = sample->depth;
    struct ring_slot slot;

    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        if (sample->counters >> i & 1)
            tail[count++] = sample->counts[i];
    uint32_t *words = open_note(&slot, time_ns, (count + depth) * sizeof *tail);
    if (!words)
        return;
    size_t shareable = thread->stack_chunk == journal_chunk() ? MIN(thread->depth, depth) : 0;
    while (shared < shareable && thread->stack[shared] == sample->stack[depth - 1 - shared])
        shared++;
    for (size_t i = shared; i < depth; i++)
        tail[count++] = thread->stack[i] = sample->stack[depth - 1 - i];
    thread->depth = depth;
    thread->stack_chunk = journal_chunk();
    memcpy(put_head(words,
                    (struct sampler_record){SAMPLER_SAMPLE, thread->id, sample->cpu_ns,
                                            (uint16_t)shared, (uint16_t)sample->counters},
                    count * sizeof *tail),
           tail, count * sizeof *tail);
    slot.end -= (uint32_t)shared * WORDS_OF(uint64_t);
    ring_commit(&slot);
}

void journal_count_lost(uint64_t count)
{
    __atomic_store_n(&thread_ring->dropped, thread_ring->dropped + count, __ATOMIC_RELAXED);
}
