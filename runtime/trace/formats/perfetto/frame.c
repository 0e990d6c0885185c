#include "trace/formats/perfetto/frame.h"

#include "trace/formats/perfetto/protobuf.h"
#include "trace/formats/perfetto/schema.h"

/* Four bytes whatever the size, so that the head's size is known before compressing. */
static char *put_padded_size(char *at, size_t size)
{
    for (int i = 0; i < 4; i++, size >>= 7)
        *at++ = (char)((size & 0x7f) | (i < 3 ? 0x80 : 0));
    return at;
}

static void put_head(char *at, size_t packet_size)
{
    static const unsigned char gzip_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 3};

    at = put_padded_size(put_tag(at, TRACE_PACKET, WIRE_BYTES), packet_size);
    at = put_padded_size(put_tag(at, PACKET_COMPRESSED, WIRE_BYTES),
                         packet_size - (FRAME_GZIP_OFFSET - FRAME_PACKET_OFFSET));
    memcpy(at, gzip_header, sizeof gzip_header);
}

static void frame_piece(struct piece *piece, char *start)
{
    static const char last_block[] = {3, 0};
    char *at = mempcpy(start + FRAME_HEAD_SIZE + piece->size, last_block, sizeof last_block);

    memcpy(mempcpy(at, &piece->text_crc, 4), &piece->text_size, 4);
    piece->size += FRAME_SIZE;
    put_head(start, piece->size - FRAME_PACKET_OFFSET);
}

const struct piece_frame packet_frame = {FRAME_HEAD_SIZE, FRAME_SIZE, frame_piece};

bool is_frame_head(const unsigned char *bytes)
{
    char head[FRAME_HEAD_SIZE];
    uint64_t size;

    if (*bytes != (TRACE_PACKET << 3 | WIRE_BYTES) ||
        !take_varint(&(struct bytes){bytes + 1, 4}, &size))
        return false;
    put_head(head, size);
    return memcmp(head, bytes, sizeof head) == 0;
}
