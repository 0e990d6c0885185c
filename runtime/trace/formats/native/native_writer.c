#include "trace/formats/native/native_writer.h"

#include "base/compiler.h"
#include "trace/formats/native/encoder.h"
#include "trace/output/deflate.h"
#include "trace/output/writer.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

enum {
    LARGEST_BLOCK = 256 * 1024,
    SMALLEST_BLOCK = 8 * 1024,
    BLOCK_BYTES_PER_MEMBER = 16 << 20,
    ZLIB_FRAME_SIZE = 8
};

struct native_stream {
    struct stream_setup setup;
    struct packer *packer;
    struct encoder encoder;
    size_t block_size;
    uint32_t sequence;
    bool has_clock;
    bool failed;
};

/* Writes a zlib stream, and returns its end. */
static unsigned char *pack_column(struct native_stream *stream, const byte_list *column,
                                  unsigned char *at)
{
    static const unsigned char header[] = {0x78, 0x01}, last_block[] = {3, 0};
    uint32_t sum = htobe32(deflate_adler(column->items, column->count));
    size_t size = packer_deflate(stream->packer, column->items, column->count, at + sizeof header);

    stream->failed |= !size;
    memcpy(at, header, sizeof header);
    return mempcpy(mempcpy(at + sizeof header + size, last_block, sizeof last_block), &sum,
                   sizeof sum);
}

/* Each block is a piece of its own, so that member 0 can index it. */
static void write_block(struct native_stream *stream, struct native_block block,
                        const byte_list *columns, size_t column_count)
{
    size_t room = sizeof block;

    for (size_t i = 0; i < column_count; i++)
        room += sizeof(struct column_sizes) + ZLIB_FRAME_SIZE + DEFLATE_BOUND(columns[i].count);
    unsigned char *start = malloc(room), *at = start;
    if (!start) {
        stream->failed = true;
        return;
    }
    at += sizeof block;
    for (size_t i = 0; i < column_count; i++) {
        unsigned char *packed = at + sizeof(struct column_sizes);
        unsigned char *end = columns[i].count ? pack_column(stream, &columns[i], packed) : packed;

        memcpy(at, &(struct column_sizes){(uint32_t)columns[i].count, (uint32_t)(end - packed)},
               sizeof(struct column_sizes));
        at = end;
    }
    block.size = (uint32_t)((size_t)(at - start) - sizeof block);
    block.codec = NATIVE_ZLIB;
    block.rank = stream->setup.process->rank;
    block.sequence = stream->sequence++;
    block.threads = (uint32_t)stream->setup.process->threads.count;
    native_block_seal(&block, start + sizeof block);
    memcpy(start, &block, sizeof block);
    packer_add_piece(stream->packer, start, (size_t)(at - start));
    free(start);
}

static void write_bytes(struct native_stream *stream, enum native_block_type type,
                        const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += LARGEST_BLOCK) {
        byte_list part = {(unsigned char *)bytes + at, MIN(size - at, LARGEST_BLOCK), 0};
        write_block(stream, (struct native_block){.type = (uint16_t)type}, &part, 1);
    }
}

static void flush_events(struct native_stream *stream)
{
    struct encoder *encoder = &stream->encoder;
    struct native_block block = {
        .type = encoder->lists_reopened ? NATIVE_EVENTS : NATIVE_MORE_EVENTS,
        .first_ns = encoder->first_ns,
        .last_ns = encoder->last_ns,
    };

    if (!encoder->size)
        return;
    write_block(stream, block, encoder->columns, COLUMN_COUNT);
    encoder_next_block(encoder);
}

static bool write_events(struct stream *opaque, const struct event *events, size_t count)
{
    struct native_stream *stream = (struct native_stream *)opaque;

    for (size_t done = 0; done < count && !stream->encoder.failed;) {
        done += encoder_add(&stream->encoder, events + done, count - done, stream->setup.origin_ns);
        if (stream->encoder.size >= stream->block_size)
            flush_events(stream);
    }
    return !stream->failed && !stream->encoder.failed;
}

static bool describe(struct stream *opaque, const struct rank_outcome *outcome, const char *clock)
{
    struct native_stream *stream = (struct native_stream *)opaque;

    flush_events(stream);
    if (!stream->has_clock)
        write_bytes(stream, NATIVE_CLOCK, clock, strlen(clock));
    stream->has_clock = true;
    write_bytes(stream, NATIVE_OUTCOME, outcome, sizeof *outcome);
    return !stream->failed && !stream->encoder.failed;
}

static void close_stream(struct stream *opaque)
{
    encoder_free(&((struct native_stream *)opaque)->encoder);
    free(opaque);
}

static struct stream *open_stream(const struct stream_setup *setup, struct packer *packer)
{
    struct native_stream *stream = calloc(1, sizeof *stream);
    struct native_header header = {.version = NATIVE_VERSION,
                                   .world_size = (uint32_t)setup->world_size};
    byte_list definitions = {0};

    if (!stream)
        return NULL;
    stream->setup = *setup;
    stream->packer = packer;
    stream->block_size =
        MAX(MIN(BLOCK_BYTES_PER_MEMBER / setup->streams_in_member, LARGEST_BLOCK), SMALLEST_BLOCK);
    memcpy(header.magic, NATIVE_MAGIC, sizeof header.magic);
    if (setup->opens_file)
        packer_add_piece(packer, &header, sizeof header);
    stream->failed = !encoder_start(&stream->encoder, setup->process->threads.count) ||
                     !write_definitions(setup->process, &definitions);
    write_bytes(stream, NATIVE_DEFINITIONS, definitions.items, definitions.count);
    ARRAY_FREE(definitions);
    if (!stream->failed)
        return (struct stream *)stream;
    close_stream((struct stream *)stream);
    return NULL;
}

/* Member 0's part. The index is a chain of blocks, so that it never holds more than one. */

static void append_block(struct output *output, enum native_block_type type, const void *payload,
                         size_t size)
{
    struct native_block block = {.type = (uint16_t)type, .size = (uint32_t)size};

    native_block_seal(&block, payload);
    output_append_bytes(output, &block, sizeof block);
    output_append_bytes(output, payload, size);
}

struct pending_index {
    size_t count;
    uint64_t previous_offset;
    struct native_index_entry entries[NATIVE_INDEX_ENTRIES];
};

static void flush_index(struct output *output, struct pending_index *index)
{
    uint64_t offset = output->size;

    append_block(output, NATIVE_INDEX, &index->previous_offset,
                 sizeof index->previous_offset + index->count * sizeof *index->entries);
    index->previous_offset = offset;
    index->count = 0;
}

static void index_piece(struct output *output, const struct piece *piece)
{
    if (!output->index && !(output->index = calloc(1, sizeof(struct pending_index))))
        output->error = ENOMEM;
    struct pending_index *index = output->index;
    if (!index || piece->size < sizeof(struct native_block))
        return;
    index->entries[index->count].offset = output->size - piece->size;
    memcpy(&index->entries[index->count++].block, piece + 1, sizeof(struct native_block));
    if (index->count == NATIVE_INDEX_ENTRIES)
        flush_index(output, index);
}

static void finish_index(struct output *output)
{
    struct pending_index *index = output->index;

    if (!index)
        return;
    flush_index(output, index);
    append_block(output, NATIVE_END, &index->previous_offset, sizeof index->previous_offset);
}

const struct writer native_writer = {
    .open = open_stream,
    .write = write_events,
    .close = close_stream,
    .describe = describe,
    .index_piece = index_piece,
    .finish_index = finish_index,
};
