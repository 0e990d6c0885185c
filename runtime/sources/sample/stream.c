#include "sources/sample/stream.h"

#include "base/compiler.h"
#include "sources/sample/waker.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    CACHE_LINE_SIZE = 64,
    READING_FORMAT =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING
};

/* As the kernel lays it out. The leader's count comes first. */
struct counter_values {
    uint64_t count, enabled_ns, running_ns;
    uint64_t values[1 + COUNTER_COUNT];
};

static size_t locked_bytes;

struct perf_event_attr stream_quiet_event(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
                                    .sample_id_all = 1,
                                    .exclude_kernel = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC_RAW};
}

static int open_event(struct perf_event_attr *event, pid_t thread, int leader_fd)
{
    event->read_format = READING_FORMAT;
    event->disabled = leader_fd < 0;
    return (int)syscall(SYS_perf_event_open, event, thread, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

static int open_member(unsigned counter, const struct perf_event_attr *leader, pid_t thread,
                       int leader_fd)
{
    static const uint8_t configs[COUNTER_COUNT] = {
        PERF_COUNT_HW_CPU_CYCLES,          PERF_COUNT_HW_INSTRUCTIONS,
        PERF_COUNT_HW_CACHE_REFERENCES,    PERF_COUNT_HW_CACHE_MISSES,
        PERF_COUNT_HW_BRANCH_INSTRUCTIONS, PERF_COUNT_HW_BRANCH_MISSES,
        PERF_COUNT_SW_PAGE_FAULTS,         PERF_COUNT_SW_TASK_CLOCK};
    struct perf_event_attr member = stream_quiet_event();

    member.type = counter < COUNTER_PAGE_FAULTS ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
    member.config = configs[counter];
    member.exclude_kernel = member.exclude_hv = leader->exclude_kernel;
    return open_event(&member, thread, leader_fd);
}

/* Even in the moment for which we hold a descriptor, the program may close it and reuse it. */
static bool is_event(int fd)
{
    uint64_t id;

    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0;
}

static void close_event(int fd)
{
    int cause = errno;

    if (is_event(fd))
        close(fd);
    errno = cause;
}

static void unmap(void *page, size_t size)
{
    if (page && munmap(page, size + (size_t)getpagesize()) == 0)
        locked_bytes -= size + (size_t)getpagesize();
}

static void *map(int fd, size_t size)
{
    size_t span = size + (size_t)getpagesize();
    void *page = fd < 0 ? MAP_FAILED : mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (page == MAP_FAILED) {
        errno = fd >= 0 && errno == EPERM ? ENOMEM : errno;
        return NULL;
    }
    locked_bytes += span;
    if (is_event(fd))
        return page;
    unmap(page, size);
    return NULL;
}

bool stream_open(struct stream *stream, pid_t thread, struct perf_event_attr leader,
                 unsigned counters, size_t size)
{
    int fd = open_event(&leader, thread, -1);

    *stream = (struct stream){.page = map(fd, size), .size = size, .counters = counters};
    bool is_open = stream->page;
    stream->records = is_open ? (const char *)stream->page + getpagesize() : NULL;
    for (unsigned i = 0; is_open && i < COUNTER_COUNT; i++) {
        if (!(counters >> i & 1))
            continue;
        int member_fd = open_member(i, &leader, thread, fd);
        is_open = (stream->member_pages[i] = map(member_fd, 0));
        close_event(member_fd);
    }
    is_open = is_open && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
    if (is_open && (leader.watermark || leader.wakeup_events))
        waker_watch(fd);
    close_event(fd);
    if (!is_open)
        stream_close(stream);
    return is_open;
}

/* The members go first: without their leader, each would go on counting alone. */
void stream_close(struct stream *stream)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        unmap(stream->member_pages[i], 0);
    unmap(stream->page, stream->size);
    *stream = (struct stream){0};
}

size_t streams_locked_bytes(void)
{
    return locked_bytes;
}

void streams_forget(void)
{
    locked_bytes = 0;
}

int stream_probe(struct perf_event_attr leader, unsigned counters)
{
    int fds[1 + COUNTER_COUNT] = {open_event(&leader, 0, -1)};
    struct counter_values reading = {0};
    size_t count = 1;

    for (unsigned i = 0; fds[count - 1] >= 0 && i < COUNTER_COUNT; i++)
        if (counters >> i & 1)
            fds[count++] = open_member(i, &leader, 0, fds[0]);
    int error = fds[count - 1] < 0 ? errno : 0;
    if (!error && counters &&
        (ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0) != 0 ||
         read(fds[0], &reading, sizeof reading) <= 0 || !reading.running_ns))
        error = EBUSY;
    while (count--)
        close_event(fds[count]);
    return error;
}

static const char *bytes_at(const struct stream *stream, uint64_t position)
{
    return stream->records + (position & (stream->size - 1));
}

/* Records are aligned to 8 bytes, so neither a header nor a time wraps around. */
uint64_t stream_skip(const struct stream *stream, uint64_t *position)
{
    const struct perf_event_header *header = (const void *)bytes_at(stream, *position);
    uint64_t start = *position;

    *position += MAX(header->size, sizeof *header);
    /* Samples are of one size, and far apart. */
    __builtin_prefetch(bytes_at(stream, start + (uint64_t)8 * header->size));
    return *(const uint64_t *)bytes_at(stream, header->type == PERF_RECORD_SAMPLE
                                                   ? start + sizeof *header
                                                   : *position - 2 * sizeof(uint64_t));
}

const struct perf_event_header *stream_header(const struct stream *stream, uint64_t position)
{
    return (const void *)bytes_at(stream, position);
}

uint32_t stream_sample_cpu(const struct stream *stream, uint64_t position)
{
    return *(const uint32_t *)bytes_at(stream, position + sizeof(struct perf_event_header) +
                                                   sizeof(uint64_t));
}

/* A sample starts with its registers, and ends with the size of its stack. */
void stream_prefetch(const struct stream *stream, uint64_t position)
{
    const struct perf_event_header *header = (const void *)bytes_at(stream, position);

    for (size_t at = CACHE_LINE_SIZE; at < MIN(header->size, 5 * CACHE_LINE_SIZE);
         at += CACHE_LINE_SIZE)
        __builtin_prefetch(bytes_at(stream, position + at));
    __builtin_prefetch(bytes_at(stream, position + header->size - 1));
}

const struct perf_event_header *stream_record(const struct stream *stream, uint64_t position)
{
    static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
    const struct perf_event_header *header = (const void *)bytes_at(stream, position);
    size_t to_end = stream->size - (position & (stream->size - 1));

    if (header->size <= to_end)
        return header;
    memcpy(mempcpy(joined, header, to_end), bytes_at(stream, 0), header->size - to_end);
    return (const void *)joined;
}

const uint64_t *stream_take_reading(struct stream *stream, const uint64_t *words,
                                    uint64_t counted[COUNTER_COUNT], double *scale)
{
    struct counter_values reading = {0};
    size_t member = 1, size = offsetof(struct counter_values, values) + *words * sizeof *words;

    memcpy(&reading, words, MIN(size, sizeof reading));
    uint64_t enabled_ns = reading.enabled_ns - stream->enabled_ns;
    uint64_t running_ns = reading.running_ns - stream->running_ns;
    *scale = running_ns && enabled_ns > running_ns ? (double)enabled_ns / (double)running_ns : 1;
    for (unsigned i = 0; i < COUNTER_COUNT; i++) {
        if (!(stream->counters >> i & 1))
            continue;
        uint64_t count = MAX(reading.values[member], stream->counts[i]);
        counted[i] += (uint64_t)MIN((double)(count - stream->counts[i]) * *scale, 0x1p60);
        stream->counts[i] = count;
        member++;
    }
    stream->enabled_ns = reading.enabled_ns;
    stream->running_ns = reading.running_ns;
    return words + size / sizeof *words;
}
