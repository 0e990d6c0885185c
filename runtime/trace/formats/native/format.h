/* The native trace format, .rwv. docs/native-format.md specifies it. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_FORMAT_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_FORMAT_H

#include "trace/model/model.h"

#define NATIVE_MAGIC "RWTRACE\n"

enum {
    NATIVE_VERSION = 2,
    NATIVE_BLOCK_MAGIC = 0x425652f7,
    NATIVE_PAYLOAD_LIMIT = DETAILS_SIZE_LIMIT + (1 << 20),
    NATIVE_COLUMN_LIMIT = DETAILS_SIZE_LIMIT + (400 << 10),
    NATIVE_INDEX_ENTRIES = 1024,
    NATIVE_REOPENED_LIMIT = 2048,
    NATIVE_THREAD_LIMIT = 1 << 24,
    /* Events this far apart are so common that their shape says it. */
    NATIVE_CLOSE_NS = 2
};

struct native_header {
    char magic[8];
    uint32_t version;
    uint32_t world_size;
};

enum native_block_type {
    NATIVE_DEFINITIONS = 1, /* a rank's blocks of these two types join into one stream each */
    NATIVE_CLOCK,
    NATIVE_OUTCOME, /* struct rank_outcome; the last one holds */
    NATIVE_EVENTS,
    NATIVE_MORE_EVENTS, /* too much is open at its start to list, so reading cannot begin here */
    NATIVE_INDEX,       /* the offset of the previous one or 0, then index entries */
    NATIVE_END          /* the offset of the last index */
};

/* How a block's columns are packed. */
enum native_codec {
    NATIVE_ZLIB,
    NATIVE_CODEC_COUNT
};

struct native_block {
    uint32_t magic;
    uint16_t type;
    uint16_t codec;
    uint32_t size; /* of the payload */
    int32_t rank;
    uint32_t sequence; /* counts the rank's blocks */
    uint32_t threads;  /* that the rank has */
    int64_t first_ns, last_ns;
    uint32_t payload_crc;
    uint32_t header_crc; /* of all before it */
};

struct native_index_entry {
    uint64_t offset;
    struct native_block block;
};

/* A definition in the stream is this, then the payload of the spool block of that type. */
struct native_definition {
    uint32_t type;
    uint32_t size;
};

/* Like values compress better side by side. Each column is packed by itself, after its two sizes.
 */
enum native_column {
    COLUMN_REOPENED,
    COLUMN_SHAPES,
    COLUMN_NEW_SHAPES,
    COLUMN_BEGIN_LOW,
    COLUMN_BEGIN_HIGH,
    COLUMN_OTHER_LOW,
    COLUMN_OTHER_HIGH,
    COLUMN_BYTES,
    COLUMN_LINKS,
    COLUMN_DURATIONS,
    COLUMN_DETAILS,
    COLUMN_COUNT
};

struct column_sizes {
    uint32_t raw, packed;
};

/* What of an event is not in the columns. */
enum shape_field {
    SHAPE_KIND,
    SHAPE_TRAITS,
    SHAPE_FLAGS,
    SHAPE_THREAD,
    SHAPE_SITE, /* or the request */
    SHAPE_COMM,
    SHAPE_PEER, /* this and the tag plus 1 */
    SHAPE_TAG,
    SHAPE_FIELD_COUNT
};

enum shape_trait {
    TRAIT_FOLLOWS_CLOSELY = 1,
    TRAIT_HAS_BYTES = 2,
    TRAIT_HAS_LINK = 4
};

static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

/* Fills in the magic number and both checksums. */
void native_block_seal(struct native_block *block, const void *payload);

bool native_block_is_valid(const struct native_block *block);
bool native_payload_is_intact(const struct native_block *block, const void *payload);

#endif
