/* The input is a spool whose checksums need not be right, and whose rings may stop short. Both are
 * mended here, so that mutations reach the decoder. From the first block that does not look like
 * one, the rest is taken as it is. It is read as two ranks on different clocks. */
#include "base/compiler.h"
#include "base/files.h"
#include "exercise.h"
#include "spool/reader/spool_reader.h"
#include "trace/symbols/spool_names.h"
#include "trace/symbols/symbols.h"

#include <string.h>

static size_t checked_size(const struct block_header *header, const uint8_t *payload)
{
    struct chunk_header chunk;
    struct checkpoint_block checkpoint;
    size_t tail_size = header->size - block_head_size(header->type);

    if (header->type == BLOCK_EVENTS)
        return MIN(tail_size,
                   ((struct chunk_header *)memcpy(&chunk, payload, sizeof chunk))->used * 4UL);
    if (header->type != BLOCK_CHECKPOINT)
        return tail_size;
    memcpy(&checkpoint, payload, sizeof checkpoint);
    return MIN(tail_size, checkpoint.count * 8);
}

static void write_mended(int fd, const uint8_t *data, size_t size)
{
    size_t at = MIN(size, sizeof(struct spool_header));
    uint64_t offset = at;
    struct block_header header;

    IGNORE(file_write(fd, data, at, 0));
    while (size - at >= sizeof header) {
        memcpy(&header, data + at, sizeof header);
        const uint8_t *payload = data + at + sizeof header;
        if (header.magic != BLOCK_MAGIC || block_span(header.size) > size - at ||
            (header.type != BLOCK_RING && header.size < block_head_size(header.type)))
            break;
        IGNORE(file_write(fd, payload, block_span(header.size) - sizeof header,
                          offset + sizeof header));
        at += block_span(header.size);
        if (header.type == BLOCK_RING)
            header.size = MAX(header.size, sizeof(struct ring));
        else
            header.payload_check =
                block_payload_check(header.type, payload, payload + block_head_size(header.type),
                                    checked_size(&header, payload));
        header.header_check = block_header_check(&header);
        IGNORE(file_write(fd, &header, sizeof header, offset));
        offset += block_span(header.size);
    }
    IGNORE(file_write(fd, data + at, size - at, offset));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = scratch_file();
    struct reader *readers[2];
    char error[ERROR_SIZE];
    size_t count = 0;

    symbols_keep_quiet();
    write_mended(fd, data, size);
    for (; count < 2 && (readers[count] = spool_reader_open(fd, START_AT_OLDEST, error)); count++) {
        IGNORE(name_spool_code(readers[count]));
        readers[count]->process.rank = (int32_t)count;
        readers[count]->process.clock_id ^= count & size;
    }
    exercise(readers, count, size / 8);
    return 0;
}
