/* The input is a native trace whose checksums need not be right, and whose columns are not
 * compressed. Both are mended here, so that mutations reach the decoder. From the first block that
 * does not look like one, the rest is taken as it is. */
#include "base/compiler.h"
#include "base/files.h"
#include "exercise.h"
#include "trace/formats/native/native_reader.h"

#include <string.h>
#include <zlib.h>

static unsigned char payload[2 * NATIVE_PAYLOAD_LIMIT];

static uint32_t pack_columns(const uint8_t *data, size_t size)
{
    struct column_sizes sizes;
    size_t length = 0;

    for (size_t at = 0; size - at >= sizeof sizes && length < NATIVE_PAYLOAD_LIMIT / 2;
         at += sizes.raw) {
        memcpy(&sizes, data + at, sizeof sizes);
        at += sizeof sizes;
        sizes.raw = (uint32_t)MIN(sizes.raw, size - at);
        uLongf packed = sizes.raw ? NATIVE_PAYLOAD_LIMIT : 0;
        if (packed)
            compress2(payload + length + sizeof sizes, &packed, data + at, sizes.raw,
                      Z_NO_COMPRESSION);
        sizes.packed = (uint32_t)packed;
        memcpy(payload + length, &sizes, sizeof sizes);
        length += sizeof sizes + packed;
    }
    return (uint32_t)length;
}

static void write_mended(int fd, const uint8_t *data, size_t size)
{
    size_t at = MIN(size, sizeof(struct native_header));
    uint64_t offset = at;
    struct native_block block;

    IGNORE(file_write(fd, data, at, 0));
    while (size - at >= sizeof block) {
        memcpy(&block, data + at, sizeof block);
        if (block.magic != NATIVE_BLOCK_MAGIC || block.size > size - at - sizeof block ||
            block.size > NATIVE_PAYLOAD_LIMIT / 2)
            break;
        const uint8_t *given = data + at + sizeof block;
        at += sizeof block + block.size;
        if (block.type < NATIVE_INDEX)
            block.size = pack_columns(given, block.size);
        else
            memcpy(payload, given, block.size);
        native_block_seal(&block, payload);
        IGNORE(file_write(fd, &block, sizeof block, offset));
        IGNORE(file_write(fd, payload, block.size, offset + sizeof block));
        offset += sizeof block + block.size;
    }
    IGNORE(file_write(fd, data + at, size - at, offset));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = scratch_file();
    struct reader *readers[FUZZED_RANK_LIMIT];
    struct native_file file;
    char error[ERROR_SIZE];
    size_t count = 0;

    write_mended(fd, data, size);
    if (native_file_open(&file, fd, error))
        for (; count < file.ranks.count && file.ranks.items[count].rank < FUZZED_RANK_LIMIT;
             count++)
            readers[count] = native_reader_open(&file, &file.ranks.items[count]);
    exercise(readers, count, size);
    native_file_close(&file);
    return 0;
}
