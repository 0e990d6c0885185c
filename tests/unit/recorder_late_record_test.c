/* A thread may be held up between reading the clock and appending its record, while another one
 * takes the flight recorder past that time. The record still counts, and the one before it only
 * once. */
#include <rankweave.h>

#include "record/ring.h"
#include "record/sites.h"
#include "spool/reader/spool_reader.h"
#include "support/check.h"

#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <unistd.h>

static void *overwrite(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        RANKWEAVE_SPAN("filler");
    }
    return unused;
}

static void let_another_thread_overwrite(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, overwrite, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static long count_begins(const char *name)
{
    char error[ERROR_SIZE];
    struct event events[64];
    long begins = 0;
    glob_t found;

    if (glob("t.rwv.spool/*/*.rwspool", 0, NULL, &found) != 0)
        return -1;
    int fd = open(found.gl_pathv[0], O_RDONLY);
    struct reader *reader = spool_reader_open(fd, START_AT_OLDEST, error);
    globfree(&found);
    if (!reader)
        return -1;
    for (size_t count; (count = reader->read(reader, events, COUNT_OF(events)));)
        for (size_t i = 0; i < count; i++)
            begins += events[i].kind == EVENT_BEGIN &&
                      strcmp(reader->process.sites.items[events[i].site].name, name) == 0;
    CHECK(reader->process.has_wrapped && !reader->process.damaged_blocks);
    reader->close(reader);
    close(fd);
    return begins;
}

static rankweave_site late = {.name = "late"};

/* A thread's end drains its ring, in which the late record is then the last. */
static void *begin_late(void *unused)
{
    uint32_t site = sites_id(&late);

    rankweave_begin(&late);
    uint64_t ticks = thread_ring->chunk.last_ticks;
    let_another_thread_overwrite();
    ring_append(ticks, RECORD_BEGIN, &site, 1);
    CHECK_EQ(count_begins(late.name), 2);
    return unused;
}

int main(void)
{
    char folder[] = "late-record-XXXXXX";
    pthread_t thread;

    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    setenv("RANKWEAVE_KEEP_LAST", "256K", 1);
    CHECK_EQ(rankweave_enable("t.rwv"), 0);
    CHECK(pthread_create(&thread, NULL, begin_late, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK_EQ(count_begins(late.name), 2);
    let_another_thread_overwrite();
    CHECK_EQ(count_begins(late.name), 2);

    CHECK_EQ(rankweave_disable(), 0);
    CHECK(unlink("t.rwv") == 0 && chdir("..") == 0 && rmdir(folder) == 0);
    return check_result();
}
