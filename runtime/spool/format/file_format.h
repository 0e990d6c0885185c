/* What a spool has on files, and the names under which traces show it. */
#ifndef RANKWEAVE_SPOOL_FORMAT_FILE_FORMAT_H
#define RANKWEAVE_SPOOL_FORMAT_FILE_FORMAT_H

#include "spool/format/record_format.h"

/* Of POSIX and stdio calls. */
#define IO_CATEGORY "io"

/* The details of a call on a file. The path comes first, so that the importer does not take the
 * bytes for those of an envelope. */
#define PATH_KEY "path"
#define CALLS_KEY "calls"
#define BYTES_KEY "bytes"
#define FAILED_KEY "failed"

/* Integer facts of a rank. The first is 1 with --io. The others are the kernel's counts for the
 * thread that started MPI, less our own writes. */
#define RECORDS_IO_FACT "records_io"
#define SYSTEM_NS_FACT "system_ns"
#define MOVED_BYTES_FACT "moved_bytes"
#define STORED_BYTES_FACT "stored_bytes"

/* Followed by its path. One of the two numbers is 0. */
struct file_block {
    uint32_t file; /* for POSIX and stdio calls */
    uint32_t comm; /* for MPI's */
};

/* One call, or a run of tiny ones, of one function on one file. It has the time at which the first
 * began. */
struct file_calls_record {
    uint32_t site;
    uint32_t file; /* 0 if it could not be opened */
    uint32_t calls;
    uint32_t failed;
    struct wide bytes; /* signed, since ungetc() gives one back */
    struct wide ticks; /* spent inside the calls */
};

#endif
