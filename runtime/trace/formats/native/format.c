#include "trace/formats/native/format.h"

#include <zlib.h>

static uint32_t crc_of(const void *bytes, size_t size)
{
    return (uint32_t)crc32(0, bytes, (uInt)size);
}

void native_block_seal(struct native_block *block, const void *payload)
{
    block->magic = NATIVE_BLOCK_MAGIC;
    block->payload_crc = crc_of(payload, block->size);
    block->header_crc = crc_of(block, offsetof(struct native_block, header_crc));
}

bool native_block_is_valid(const struct native_block *block)
{
    return block->magic == NATIVE_BLOCK_MAGIC && block->size <= NATIVE_PAYLOAD_LIMIT &&
           block->rank >= 0 && block->rank < RANK_LIMIT && block->threads <= NATIVE_THREAD_LIMIT &&
           block->header_crc == crc_of(block, offsetof(struct native_block, header_crc));
}

bool native_payload_is_intact(const struct native_block *block, const void *payload)
{
    return block->payload_crc == crc_of(payload, block->size);
}
