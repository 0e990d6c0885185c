/* Records through the public API, and reads the spool back, also while it grows. Needs no MPI. */
#include <rankweave.h>

#include "record/family.h"
#include "record/session/session.h"
#include "spool/reader/spool_reader.h"
#include "support/check.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    SPANS_PER_WORKER = 100000,
    SHORT_THREADS = 300,
    MANY_SITES = 9000 /* more than a record's code can name */
};

struct census {
    uint64_t outer, inner, brief, numbered, unfinished, other, damaged, dropped;
    int64_t nap_ns;
    size_t threads;
};

static int open_own_spool(void)
{
    char pattern[PATH_MAX + 16];
    glob_t found;

    session_spool_folder(pattern);
    memcpy(pattern + strlen(pattern), "/*.rwspool", sizeof "/*.rwspool");
    CHECK_EQ(glob(pattern, 0, NULL, &found), 0);
    CHECK_EQ(found.gl_pathc, 1);
    int fd = open(found.gl_pathv[0], O_RDONLY);
    globfree(&found);
    return fd;
}

static void count_begin(struct census *census, const struct site *site, const struct event *event)
{
    if (strcmp(site->name, "outer") == 0) {
        census->outer++;
    } else if (strcmp(site->name, "inner") == 0) {
        census->inner++;
    } else if (strcmp(site->name, "brief") == 0) {
        CHECK_STR(site->function, "record_briefly");
        CHECK_CONTAINS(site->file, "recorder_test.c");
        census->brief++;
    } else if (strcmp(site->name, "numbered") == 0) {
        CHECK_EQ(site->line, census->numbered++);
    } else if (strcmp(site->name, "nap") == 0) {
        census->nap_ns = -event->time_ns;
    } else {
        census->other++;
    }
}

static struct census take_census(int fd)
{
    char error[ERROR_SIZE];
    struct reader *reader = spool_reader_open(fd, START_AT_OLDEST, error);
    struct census census = {0};
    struct event events[64];
    int64_t latest_ns = INT64_MIN, depth = 0;

    CHECK(reader);
    for (size_t count; reader && (count = reader->read(reader, events, COUNT_OF(events)));) {
        for (const struct event *event = events; event < events + count; event++) {
            CHECK(event->time_ns >= latest_ns);
            latest_ns = event->time_ns;
            depth += event->kind == EVENT_BEGIN ? 1 : -1;
            census.unfinished += (event->flags & EVENT_UNFINISHED) != 0;
            if (event->kind == EVENT_BEGIN)
                count_begin(&census, &reader->process.sites.items[event->site], event);
            else if (census.nap_ns < 0)
                census.nap_ns += event->time_ns;
        }
    }
    CHECK_EQ(depth, 0);
    if (reader) {
        census.threads = reader->process.threads.count;
        census.dropped = reader->process.dropped;
        census.damaged = reader->process.damaged_blocks - reader->process.is_cut_short;
        reader->close(reader);
    }
    return census;
}

static uint64_t spans_returned;

static void *record_nested(void *unused)
{
    for (int i = 0; i < SPANS_PER_WORKER; i++) {
        RANKWEAVE_SPAN("outer");
        errno = i;
        RANKWEAVE_BEGIN("inner");
        RANKWEAVE_END();
        if (errno != i)
            abort();
        __atomic_fetch_add(&spans_returned, 1, __ATOMIC_RELEASE);
    }
    return unused;
}

static void *record_briefly(void *unused)
{
    RANKWEAVE_SPAN("brief");
    return unused;
}

static void snapshots_lose_nothing_while_threads_record(int fd)
{
    pthread_t workers[WORKERS];
    uint64_t returned;

    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, record_nested, NULL);
    do {
        returned = __atomic_load_n(&spans_returned, __ATOMIC_ACQUIRE);
        struct census census = take_census(fd);
        CHECK(census.inner >= returned);
        CHECK(census.inner <= __atomic_load_n(&spans_returned, __ATOMIC_ACQUIRE) + WORKERS);
        CHECK(census.outer - census.inner <= WORKERS);
        CHECK_EQ(census.damaged, 0);
    } while (returned < (uint64_t)WORKERS * SPANS_PER_WORKER);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

static void short_threads_share_rings(int fd)
{
    struct stat before, after;
    pthread_t thread;

    fstat(fd, &before);
    for (int i = 0; i < SHORT_THREADS; i++) {
        pthread_create(&thread, NULL, record_briefly, NULL);
        pthread_join(thread, NULL);
    }
    fstat(fd, &after);
    CHECK(after.st_size - before.st_size < SHORT_THREADS * 200L);
}

static void record_at_many_sites(void)
{
    static rankweave_site sites[MANY_SITES];

    for (uint32_t i = 0; i < MANY_SITES; i++) {
        sites[i] = (rankweave_site){.name = "numbered", .line = i};
        rankweave_begin(&sites[i]);
        rankweave_end();
    }
}

static void a_forked_child_has_its_own_spool(void)
{
    pid_t child = fork();
    int status = -1;

    if (child == 0) {
        record_nested(NULL);
        _exit(0);
    }
    waitpid(child, &status, 0);
    CHECK_EQ(status, 0);

    struct roster roster;
    roster_open(&roster, family_roster_path());
    CHECK_EQ(roster.children.count, 1);
    int fd = roster.children.count ? open(roster.children.items[0], O_RDONLY) : -1;
    struct census census = take_census(fd);
    CHECK_EQ(census.outer, SPANS_PER_WORKER);
    CHECK_EQ(census.numbered + census.brief + census.other, 0);
    close(fd);
    roster_delete(&roster, 0);
    roster_close(&roster);
}

int main(void)
{
    char folder[] = "recorder-XXXXXX";

    record_briefly(NULL);
    CHECK(mkdtemp(folder));
    setenv("RANKWEAVE_SPOOL", folder, 1);
    session_arm();
    rankweave_end();
    rankweave_begin(NULL);
    {
        RANKWEAVE_SPAN("nap");
        usleep(50000);
    }
    rankweave_end();

    int fd = open_own_spool();
    snapshots_lose_nothing_while_threads_record(fd);
    short_threads_share_rings(fd);
    record_at_many_sites();
    a_forked_child_has_its_own_spool();
    RANKWEAVE_BEGIN("left open");
    CHECK(session_stop() >= 0);
    record_briefly(NULL);

    struct census census = take_census(fd);
    CHECK_EQ(census.outer, WORKERS * SPANS_PER_WORKER);
    CHECK_EQ(census.inner, WORKERS * SPANS_PER_WORKER);
    CHECK_EQ(census.brief, SHORT_THREADS);
    CHECK_EQ(census.numbered, MANY_SITES);
    CHECK_EQ(census.other, 2);
    CHECK_EQ(census.unfinished, 1);
    CHECK_EQ(census.threads, 1 + WORKERS + SHORT_THREADS);
    CHECK_EQ(census.dropped + census.damaged, 0);
    CHECK(census.nap_ns > 49000000);

    close(fd);
    session_delete_spool();
    CHECK_EQ(rmdir(folder), 0);
    return check_result();
}
