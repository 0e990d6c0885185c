/* The blocks of a spool file. docs/spool-format.md explains them; record_format.h has the
 * records inside. All numbers are little-endian. */
#ifndef RANKWEAVE_SPOOL_FORMAT_SPOOL_FORMAT_H
#define RANKWEAVE_SPOOL_FORMAT_SPOOL_FORMAT_H

#include "spool/format/meaning.h"

#include <stddef.h>
#include <stdint.h>

#define SPOOL_MAGIC "RWSPOOL\n"
#define SPOOL_EXTENSION ".rwspool"
/* Of the spans that time our own work. */
#define OWN_CATEGORY "rankweave"
/* Of the halves of CUDA spans that lie on the tracks of streams. */
#define GPU_SPAN_CATEGORY "gpu_span"

enum {
    SPOOL_VERSION = 1,
    BLOCK_MAGIC = 0x4b4c42f7,
    BLOCK_ALIGNMENT = 8,
    BLOCK_PAYLOAD_LIMIT = 64 << 20,
    FULL_CHUNK_SPAN = 64 << 10,
    RING_WORDS = 16370, /* with their headers, these fill that span of the file */
    RECENT_BITS = 9,
    SITE_TEXT_LIMIT = 1024, /* when recording; an imported name may be longer */
    THREAD_NAME_SIZE = 128,
    SITE_LIMIT = 1 << 24
};

struct spool_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
};

enum block_type {
    BLOCK_PROPERTIES = 1, /* key, NUL, value, NUL, ...; the last value of a key holds */
    BLOCK_RING,           /* struct ring; changes in place, so it has no checksum */
    BLOCK_EVENTS,         /* struct chunk_header, then the words of a drained ring */
    BLOCK_THREAD,
    BLOCK_SITE,
    BLOCK_CALIBRATION,
    BLOCK_MARKER,
    BLOCK_GROUP,
    BLOCK_COMM,
    BLOCK_COMM_NAME,
    BLOCK_CHECKPOINT,
    BLOCK_FACTS,    /* packed details; the last block holds */
    BLOCK_METADATA, /* the same */
    BLOCK_SYNC_POINT,
    BLOCK_SUBPROCESS, /* only in a native trace */
    BLOCK_STEADY_TIME,
    BLOCK_DRAINED,
    BLOCK_ADDED_EVENTS, /* a JSON array of trace events */
    BLOCK_IMAGE,
    BLOCK_STACKS,
    BLOCK_CALL_SITE,
    BLOCK_NCCL_COMM, /* this and the next: nccl_format.h */
    BLOCK_NCCL_TEXT,
    BLOCK_PYTHON,
    BLOCK_PYTHON_PLACE,
    BLOCK_FILE, /* file_format.h */
    BLOCK_WAYPOINT
};

struct block_header {
    uint32_t magic;
    uint32_t type;
    uint32_t size; /* of the payload, without the padding that aligns the next block */
    uint32_t header_check;
    uint64_t payload_check;
};

struct chunk_header {
    uint32_t thread;
    uint32_t used;       /* words */
    uint64_t sequence;   /* counts a thread's chunks from 0 */
    uint64_t base_ticks; /* what the first record's delta is added to */
    uint64_t last_ticks;
};

struct ring {
    struct chunk_header chunk;
    int64_t copied_wall_ns; /* in a copy of a ring that is mapped elsewhere: when it was made */
    uint64_t dropped;       /* events lost by all threads that have used this ring */
    uint64_t stop_ticks;    /* when the ring could no longer be drained, or 0 */
    uint64_t polled_ticks;  /* the last timed poll: a sign of life that makes no record */
    /* Where the newest run of failed polls ends; a new poll joins it while `used` equals this. */
    uint32_t polls_end;
    uint32_t pause_at; /* the thread takes its slow path once this many words are used */
    uint16_t recent[1 << RECENT_BITS]; /* by hash: where a record's payload starts, or 0 */
    uint32_t words[RING_WORDS];
};

enum track_kind {
    TRACK_THREAD,
    TRACK_NAMED, /* holds slices whose times were given */
    TRACK_ASYNC,
    TRACK_KIND_COUNT
};

/* Followed by its name, and in a native trace by a byte for its role. The last block of a thread
 * holds. */
struct thread_block {
    uint32_t thread;
    int32_t system_id;
    uint32_t kind;
    uint32_t subprocess;
    int32_t sort_index;
};

/* Followed by name, labels and pid text, each ending in NUL. */
struct subprocess_block {
    int64_t system_id;
    int64_t sort_index;
};

#define NO_SYNC_TIME INT64_MIN

/* Followed by its name; model.h explains it. In a spool, `time_ns` is in ticks, and `issued_ns` is
 * how long before that it was. */
struct sync_point_block {
    int64_t time_ns;
    int64_t issued_ns;  /* or NO_SYNC_TIME */
    int64_t reading_ns; /* the same */
};

/* What the two clocks on which the program may give times read at a tick. */
struct steady_time_block {
    uint64_t ticks;
    int64_t steady_ns; /* CLOCK_MONOTONIC */
    int64_t wall_ns;
};

/* The program has taken a thread's own events up to `ticks`. Followed by the ticks at which its
 * spans that were still open then began, outermost first. The last block of a thread holds. For
 * the thread DRAINED_ADDED_EVENTS, `ticks` counts the blocks of added events that are taken. */
#define DRAINED_ADDED_EVENTS UINT64_MAX
struct drained_block {
    uint64_t thread;
    uint64_t ticks;
};

/* Followed by name, category, function and file, each ending in NUL, and then by a struct meaning,
 * which release 0.1.0 did not write. */
struct site_block {
    uint32_t site; /* from 1 */
    uint32_t line;
};

enum {
    LOCATION_OFFSET_BITS = 48,
    LOCATION_UNKNOWN = 0,
    IMAGE_LIMIT = 1 << 14,
    IMAGE_OF_PYTHON = 0xffff, /* its offsets are the numbers of Python places */
    PYTHON_PLACE_LIMIT = 1 << 18,
    BUILD_ID_LIMIT = 32,
    STACK_DEPTH_LIMIT = 256,
    STACK_NODE_LIMIT = 1 << 19
};

/* A location is an image and an address as that file states it, so it stays true when a library is
 * unloaded. In image 0 it is an address that lay in no file. */
static inline uint64_t location_in(uint32_t image, uint64_t offset)
{
    return (uint64_t)image << LOCATION_OFFSET_BITS |
           (offset & ((UINT64_C(1) << LOCATION_OFFSET_BITS) - 1));
}

static inline uint32_t location_image(uint64_t location)
{
    return (uint32_t)(location >> LOCATION_OFFSET_BITS);
}

static inline uint64_t location_offset(uint64_t location)
{
    return location_in(0, location);
}

/* The program or a library. Followed by its path. */
struct image_block {
    uint32_t image; /* from 1 */
    uint32_t build_id_size;
    uint64_t start, end; /* in memory */
    uint64_t bias;       /* what the loader added to the file's addresses */
    int64_t changed_ns;  /* the file's time, if it has no build id */
    uint8_t build_id[BUILD_ID_LIMIT];
};

/* What the frames of Python functions have for an image's path. */
#define PYTHON_IMAGE_PATH "(python)"

/* Where another process finds this one's CPython. While it lives it has `token` at
 * `token_address`, which tells it from any other with its pid. */
struct python_block {
    uint64_t version; /* as in Py_Version */
    uint64_t runtime, code_type;
    uint64_t token_address, token;
};

/* A line of Python. Followed by its function and file, each ending in NUL. */
struct python_place_block {
    uint32_t place; /* from 1 */
    uint32_t line, first_line;
    uint32_t reserved;
};

struct stack_node {
    uint64_t location;
    uint32_t caller; /* an earlier node, or 0 */
    uint32_t reserved;
};

/* Followed by nodes with consecutive ids. */
struct stacks_block {
    uint64_t first; /* from 1 */
};

/* The site's function, file and line are those of this location, unless that is unknown. */
struct call_site_block {
    uint32_t site;
    uint32_t stack; /* or 0 */
    uint64_t location;
};

/* Two readings of the tick counter against the monotonic clock, which give its rate. */
struct calibration {
    uint64_t first_ticks;
    int64_t first_ns;
    uint64_t last_ticks;
    int64_t last_ns;
    int64_t wall_ns; /* Unix time at last_ns */
    /* Nonzero once all ranks on this clock have adopted it; markers are stated in its terms. */
    uint64_t shared;
};

/* At local_ns, the reference clock was ahead of this one by between low_ns and high_ns. */
struct marker {
    int64_t local_ns;
    int64_t low_ns;
    int64_t high_ns;
};

/* World ranks first, first + stride, ...; first is -1 for processes of another world. */
struct rank_run {
    int32_t first;
    int32_t stride;
    int32_t count;
};

/* Followed by rank runs. */
struct group_block {
    uint32_t group; /* from 1 */
    uint32_t reserved;
};

/* A byte for its kind follows, which release 0.1.0 did not write. */
struct comm_block {
    uint64_t id;   /* the same on every member */
    uint32_t comm; /* from 1, within this spool */
    uint32_t group;
    uint32_t remote_group; /* 0 except on an intercommunicator */
    int32_t own_rank;
};

enum {
    COMM_ID_WORLD = 1,
    COMM_ID_SELF = 2,
    COMM_ID_BITS = 52
};

struct comm_name_block {
    uint32_t comm;
    char name[132];
};

/* What a reader would know had it read all up to `ticks`. Followed by `count` numbers of 64 bits,
 * and unused room. As a waypoint, it lets a reader start there. Once it has become a checkpoint,
 * the chunks before it may be overwritten; the intact checkpoint with the highest ticks holds. */
struct checkpoint_block {
    uint64_t ticks;
    uint64_t count;
};

/* Bytes of the file that are locked with F_OFD_SETLK. */
enum spool_lock {
    LOCK_ALIVE,  /* by the process, for as long as it lives */
    LOCK_READING /* shared by readers; a flight recorder then puts off its next checkpoint */
};

uint32_t block_header_check(const struct block_header *header);

/* The size of the struct that opens a block of this type. */
size_t block_head_size(uint32_t type);

/* Checks a payload, given as that struct and the rest. */
uint64_t block_payload_check(uint32_t type, const void *head, const void *tail, size_t tail_size);

static inline uint64_t block_span(uint64_t payload_size)
{
    return sizeof(struct block_header) +
           ((payload_size + BLOCK_ALIGNMENT - 1) & ~(uint64_t)(BLOCK_ALIGNMENT - 1));
}

/* The local time, in nanoseconds, of a tick count. */
static inline int64_t calibrated_ns(const struct calibration *calibration, double ns_per_tick,
                                    uint64_t ticks)
{
    double since = (double)(int64_t)(ticks - calibration->last_ticks) * ns_per_tick;

    return calibration->last_ns + (since > -0x1p60 && since < 0x1p60 ? (int64_t)since : 0);
}

double calibration_ns_per_tick(const struct calibration *calibration);

#endif
