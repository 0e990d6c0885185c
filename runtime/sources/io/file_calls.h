/* Records POSIX and stdio calls, each when it has returned. Nothing is held during a call, so a
 * thread may be cancelled in it, or jump out of it. All of these keep errno.
 *
 * A program may make millions of tiny calls. A run of those, with no other event between them, is
 * one record for each function and file, whose sums are raised in place. Unlike polls they are all
 * timed, since any one of them may be the one that waits for the disk. */
#ifndef RANKWEAVE_SOURCES_IO_FILE_CALLS_H
#define RANKWEAVE_SOURCES_IO_FILE_CALLS_H

#include "clock/clock.h"
#include "sources/io/descriptors.h"

/* The 64-bit, fortified, unlocked and va_list forms go by the name of the plain one. */
/* clang-format off */
#define FILE_FUNCTIONS(X) \
    X(open, OPEN) X(openat, OPEN) X(creat, OPEN) X(mkstemp, OPEN) X(fopen, OPEN) X(freopen, OPEN) \
    X(tmpfile, OPEN) X(close, CLOSE) X(fclose, CLOSE) \
    X(read, READ) X(pread, READ) X(readv, READ) X(preadv, READ) X(fread, READ) X(fgets, READ) \
    X(getline, READ) X(fscanf, READ) X(fgetc, READ) X(ungetc, READ) \
    X(write, WRITE) X(pwrite, WRITE) X(writev, WRITE) X(pwritev, WRITE) X(fwrite, WRITE) \
    X(fputs, WRITE) X(fprintf, WRITE) X(dprintf, WRITE) X(fputc, WRITE) \
    X(fsync, OTHER) X(fdatasync, OTHER) X(sync_file_range, OTHER) X(ftruncate, OTHER) \
    X(fallocate, OTHER) X(flock, OTHER) X(fflush, OTHER) X(fseek, OTHER)
/* clang-format on */

/* These read one file and write another. */
#define COPYING_FUNCTIONS(X) X(sendfile) X(copy_file_range) X(splice)

#define NAME_FUNCTION(name, kind) IO_##name,
#define NAME_HALVES(name) IO_##name##_from, IO_##name##_to,

enum file_function {
    FILE_FUNCTIONS(NAME_FUNCTION) COPYING_FUNCTIONS(NAME_HALVES) FILE_FUNCTION_COUNT
};

struct file_call {
    uint32_t file;
    uint64_t start_ticks; /* 0 if it is not timed */
};

ALWAYS_INLINE struct file_call file_call_begin(uint32_t file)
{
    return (struct file_call){file, file ? clock_ticks() : 0};
}

struct outcome {
    int64_t bytes;
    uint32_t calls, failed;
};

/* Of a call that returns its bytes, or else a negative number. */
ALWAYS_INLINE struct outcome outcome_of(int64_t result)
{
    return (struct outcome){MAX(result, 0), 1, result < 0};
}

/* Serves the next. */
void file_call_record(struct file_call call, enum file_function function, struct outcome outcome);

ALWAYS_INLINE void file_call_end(struct file_call call, enum file_function function,
                                 struct outcome outcome)
{
    if (call.file)
        file_call_record(call, function, outcome);
}

/* For a call that opens. The second returns `fd`, which is negative if that failed. */
uint64_t file_open_begin(void);
int file_open_end(uint64_t start_ticks, enum file_function function, int fd);

#endif
