#include "record/session/io_counts.h"

#include "base/files.h"
#include "record/facts.h"
#include "record/spool.h"
#include "spool/format/file_format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* The pages of a ring count again whenever the kernel has written them back. */
    RING_ALLOWANCE = 4 * FULL_CHUNK_SPAN
};

struct io_counts {
    bool are_known;
    int64_t read_bytes, written_bytes, stored_bytes;
    struct spool_traffic spool;
    int64_t system_ns;
};

static pid_t thread;
static struct io_counts first;

static int64_t number_after(const char *text, const char *key)
{
    const char *at = strstr(text, key);

    return at ? strtoll(at + strlen(key), NULL, 10) : 0;
}

static struct io_counts read_counts(void)
{
    char path[64], text[256] = "";
    struct rusage usage = {0};

    snprintf(path, sizeof path, "/proc/self/task/%d/io", (int)thread);
    file_read_text(path, text, sizeof text);
    if (gettid() == thread)
        getrusage(RUSAGE_THREAD, &usage);
    /* Some sandboxes have only zeros, while our spool has certainly been written. */
    return (struct io_counts){number_after(text, "wchar:") > 0 || number_after(text, "rchar:") > 0,
                              number_after(text, "rchar:"),
                              number_after(text, "wchar:"),
                              number_after(text, "\nwrite_bytes:"),
                              spool_traffic(),
                              usage.ru_stime.tv_sec * INT64_C(1000000000) +
                                  usage.ru_stime.tv_usec * 1000};
}

void io_counts_begin(void)
{
    thread = gettid();
    first = read_counts();
}

void io_counts_end(void)
{
    struct io_counts last = read_counts();
    int64_t own = (int64_t)(last.spool.bytes_written - first.spool.bytes_written);
    int64_t own_read = (int64_t)(last.spool.bytes_read - first.spool.bytes_read);
    int64_t read = MAX(last.read_bytes - first.read_bytes - own_read, 0);
    int64_t written = MAX(last.written_bytes - first.written_bytes - own, 0);
    int64_t stored = MAX(last.stored_bytes - first.stored_bytes - own - RING_ALLOWANCE, 0);

    /* They would be of the whole run, and the events only of its end. */
    if (!first.are_known || !last.are_known || last.spool.has_overwritten)
        return;
    facts_set(rankweave_int(MOVED_BYTES_FACT, read + written));
    facts_set(rankweave_int(STORED_BYTES_FACT, written ? stored : 0));
    facts_set(rankweave_int(SYSTEM_NS_FACT, MAX(last.system_ns - first.system_ns, 0)));
}
