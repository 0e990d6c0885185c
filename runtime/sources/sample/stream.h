/* A group of perf events on one thread, and the buffer into which the kernel writes its records.
 * Only mappings keep the events alive. So they use up no descriptors, the program cannot close
 * them, and they end at an exec and stay behind at a fork. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_STREAM_H
#define RANKWEAVE_SOURCES_SAMPLE_STREAM_H

#include "base/compiler.h"
#include "spool/format/sample_format.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A zeroed one is closed. */
struct stream {
    struct perf_event_mmap_page *page;
    const char *records;
    size_t size; /* of those */
    void *member_pages[COUNTER_COUNT];
    unsigned counters; /* a bit for each member */
    /* As of its last sample. */
    uint64_t counts[COUNTER_COUNT], enabled_ns, running_ns;
};

/* An event that counts nothing, and whose records have a time and a CPU. */
struct perf_event_attr stream_quiet_event(void);

/* Starts `leader` with these counters in its group. `size` is a power of two, and a page at least.
 * Failure sets errno. */
MUST_CHECK bool stream_open(struct stream *stream, pid_t thread, struct perf_event_attr leader,
                            unsigned counters, size_t size);
void stream_close(struct stream *stream);
/* The memory that all open streams have locked. */
size_t streams_locked_bytes(void);
/* In a forked child, which has none of the mappings. */
void streams_forget(void);

/* Tries a group on the calling thread. Returns 0, the error of opening it, or EBUSY if the
 * processor has no room to count it now. */
int stream_probe(struct perf_event_attr leader, unsigned counters);

/* The unread records lie between these two positions. */
static inline uint64_t stream_head(const struct stream *stream)
{
    return stream->page ? __atomic_load_n(&stream->page->data_head, __ATOMIC_ACQUIRE) : 0;
}

static inline uint64_t stream_tail(const struct stream *stream)
{
    return stream->page ? stream->page->data_tail : 0;
}

/* Then the kernel may have lost records, which it says only once it has room to write another. */
static inline bool stream_is_nearly_full(const struct stream *stream)
{
    return stream_head(stream) - stream_tail(stream) > stream->size / 8 * 7;
}

static inline bool stream_is_due(const struct stream *stream)
{
    return stream_head(stream) - stream_tail(stream) > stream->size / 8 * 3;
}

static inline void stream_release(struct stream *stream, uint64_t position)
{
    if (stream->page)
        __atomic_store_n(&stream->page->data_tail, position, __ATOMIC_RELEASE);
}

/* Returns the time of the record at `*position`, and moves past it. */
uint64_t stream_skip(const struct stream *stream, uint64_t *position);
/* These two copy nothing, and suit any record and any sample. */
const struct perf_event_header *stream_header(const struct stream *stream, uint64_t position);
uint32_t stream_sample_cpu(const struct stream *stream, uint64_t position);
void stream_prefetch(const struct stream *stream, uint64_t position);
/* Valid until the next call. */
const struct perf_event_header *stream_record(const struct stream *stream, uint64_t position);

/* Takes a sample's reading of the group, and returns what follows it. Adds what was counted since
 * the last one to `counted`. `*scale` is how much more there was, as the group had to take turns
 * with others; the counts include that. */
const uint64_t *stream_take_reading(struct stream *stream, const uint64_t *reading,
                                    uint64_t counted[COUNTER_COUNT], double *scale);

#endif
