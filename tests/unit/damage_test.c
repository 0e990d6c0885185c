/* Cuts a small spool and a small native trace at every byte, and damages every byte. */
#include <rankweave.h>

#include "base/files.h"
#include "record/session/session.h"
#include "spool/format/record_format.h"
#include "spool/reader/spool_reader.h"
#include "support/check.h"
#include "trace/formats/native/native_reader.h"
#include "trace/pipeline/pipeline.h"
#include "trace/team/thread_team.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    THREADS = 4,
    SPANS_PER_THREAD = 10,
    SPANS = THREADS * SPANS_PER_THREAD
};

struct reading {
    bool was_opened;
    bool reports_damage;
    int spans;
};

typedef struct reading read_function(int fd);

static void *record_spans(void *unused)
{
    for (int i = 0; i < SPANS_PER_THREAD; i++) {
        RANKWEAVE_SPAN("work");
    }
    return unused;
}

static void count_spans(struct reader *reader, struct reading *reading)
{
    struct event events[64];
    int depth = 0;

    for (size_t count; (count = reader->read(reader, events, COUNT_OF(events)));) {
        for (size_t i = 0; i < count; i++) {
            depth += events[i].kind == EVENT_BEGIN ? 1 : -1;
            reading->spans += events[i].kind == EVENT_END;
        }
    }
    CHECK_EQ(depth, 0);
    reading->reports_damage |= reader->process.damaged_blocks || !reader->process.finished;
    reader->close(reader);
}

static struct reading read_spool(int fd)
{
    char error[ERROR_SIZE];
    struct reader *reader = spool_reader_open(fd, START_AT_OLDEST, error);
    struct reading reading = {.was_opened = reader};

    if (reader)
        count_spans(reader, &reading);
    return reading;
}

static struct reading read_native(int fd)
{
    char error[ERROR_SIZE];
    struct native_file file;
    struct reading reading = {.was_opened = native_file_open(&file, fd, error)};

    reading.reports_damage = file.lacks_index;
    if (reading.was_opened)
        count_spans(native_reader_open(&file, file.ranks.items), &reading);
    native_file_close(&file);
    return reading;
}

/* Returns the copy, and its size. */
static int copy_of(int original, size_t *size)
{
    static char bytes[1 << 18];
    int copy = memfd_create("copy", 0);

    *size = file_read(original, bytes, sizeof bytes, 0);
    CHECK(*size < sizeof bytes && file_write(copy, bytes, *size, 0));
    return copy;
}

/* `steps` is how many different counts of spans the cuts must give, none and all included. */
static void check_cuts(int original, read_function *read, int steps)
{
    size_t size;
    int fd = copy_of(original, &size), spans = SPANS;

    CHECK_EQ(read(fd).spans, SPANS);
    CHECK(!read(fd).reports_damage);
    while (size--) {
        CHECK_EQ(ftruncate(fd, (off_t)size), 0);
        struct reading reading = read(fd);
        CHECK(!reading.was_opened || reading.reports_damage);
        CHECK(reading.spans <= spans);
        steps -= reading.spans != spans;
        spans = reading.spans;
    }
    CHECK_EQ(spans, 0);
    CHECK_EQ(steps, 1);
    close(fd);
}

/* A ring changes in place, and so has no checksum. */
static void check_flips(int original, read_function *read, size_t ring_start, size_t ring_end,
                        int spans_per_block)
{
    size_t size, noticed = 0, tried = 0;
    int fd = copy_of(original, &size);

    for (size_t at = 16; at < size; at = at + 1 == ring_start ? ring_end : at + 1, tried++) {
        unsigned char byte;
        file_read(fd, &byte, 1, at);
        CHECK(file_write(fd, &(unsigned char){byte ^ 0x10}, 1, at));
        struct reading reading = read(fd);
        CHECK(file_write(fd, &byte, 1, at));
        CHECK(reading.was_opened);
        CHECK(reading.spans == SPANS ||
              (reading.reports_damage && reading.spans == SPANS - spans_per_block));
        noticed += reading.reports_damage;
    }
    /* The rest is padding, or headers that the index repeats. */
    CHECK(noticed > tried * 3 / 4);
    close(fd);
}

static void check_ring_at_time(int original, size_t ring_start, uint64_t ticks)
{
    static struct ring ring;
    size_t size;
    int fd = copy_of(original, &size);

    CHECK_EQ(file_read(fd, &ring, sizeof ring, ring_start), sizeof ring);
    ring.chunk.base_ticks = ticks;
    ring.chunk.used = 2;
    ring.words[0] = SITE_CODE_BASE + 1;
    ring.words[1] = RECORD_CODE(RECORD_END, 0);
    CHECK(file_write(fd, &ring, sizeof ring, ring_start));
    CHECK_EQ(read_spool(fd).spans, SPANS - SPANS_PER_THREAD + 1);
    close(fd);
}

static size_t find_ring(int fd)
{
    struct block_header header = {0};
    size_t at = sizeof(struct spool_header);

    while (file_read(fd, &header, sizeof header, at) && header.type != BLOCK_RING)
        at += block_span(header.size);
    return at + sizeof header;
}

static void write_native(struct team *team, void *spool)
{
    char error[ERROR_SIZE];
    struct reader *reader = spool_reader_open(*(int *)spool, START_AT_OLDEST, error);
    struct pipeline_input input = {
        .readers = &reader, .reader_count = 1, .output_path = "damage.rwv", .id = "", .layout = ""};
    struct summary summary = {0};

    reader->process.rank = 0;
    CHECK(pipeline_run(team, &input, &summary, error));
    reader->close(reader);
}

int main(void)
{
    pthread_t thread;

    session_arm();
    /* A thread that ends drains its ring, and the next takes it over. The last spans stay in it. */
    for (int i = 1; i < THREADS; i++) {
        pthread_create(&thread, NULL, record_spans, NULL);
        pthread_join(thread, NULL);
    }
    record_spans(NULL);
    int spool = dup(session_stop());
    session_delete_spool();
    size_t ring = find_ring(spool);
    check_cuts(spool, read_spool, THREADS + 1);
    check_flips(spool, read_spool, ring, ring + sizeof(struct ring), SPANS_PER_THREAD);
    check_ring_at_time(spool, ring, 0);
    check_ring_at_time(spool, ring, INT64_MAX);

    CHECK(thread_team_run(&(struct team){.size = 1, .world_size = 1}, write_native, &spool));
    int native = open("damage.rwv", O_RDONLY);
    unlink("damage.rwv");
    check_cuts(native, read_native, 2);
    check_flips(native, read_native, 0, 0, SPANS);
    return check_result();
}
