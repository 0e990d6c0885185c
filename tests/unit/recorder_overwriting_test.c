/* A reader of a live flight recorder keeps what was there when it opened, however slow it is. */
#include <rankweave.h>

#include "base/compiler.h"
#include "spool/reader/spool_reader.h"
#include "support/check.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

enum {
    SPANS = 200000 /* several times what the spool keeps */
};

static void record(const char *name)
{
    for (int i = 0; i < SPANS; i++) {
        RANKWEAVE_SPAN_NAMED(NULL, name);
    }
}

int main(void)
{
    char folder[] = "overwriting-XXXXXX", error[ERROR_SIZE];
    struct event events[64];
    long before = 0, others = 0;
    glob_t found;

    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    setenv("RANKWEAVE_KEEP_LAST", "512K", 1);
    CHECK_EQ(rankweave_enable("t.rwv"), 0);
    record("before");
    if (glob("t.rwv.spool/*/*.rwspool", 0, NULL, &found) != 0)
        return 1;
    int fd = open(found.gl_pathv[0], O_RDONLY);
    struct reader *reader = spool_reader_open(fd, START_AT_OLDEST, error);
    if (!reader)
        return 1;
    record("after");
    for (size_t count; (count = reader->read(reader, events, COUNT_OF(events)));)
        for (size_t i = 0; i < count; i++)
            if (events[i].kind == EVENT_BEGIN)
                ++*(strcmp(reader->process.sites.items[events[i].site].name, "before") ? &others
                                                                                       : &before);
    CHECK(reader->process.has_wrapped && before > 40000 && before < SPANS);
    CHECK_EQ(others + (long)reader->process.damaged_blocks, 0);

    reader->close(reader);
    close(fd);
    globfree(&found);
    CHECK_EQ(rankweave_disable(), 0);
    CHECK(unlink("t.rwv") == 0 && chdir("..") == 0 && rmdir(folder) == 0);
    return check_result();
}
