#include "trace/output/packer.h"

#include "base/compiler.h"
#include "trace/output/deflate.h"

#include <string.h>

bool packer_start(struct packer *packer, bool compress, const struct piece_frame *frame)
{
    *packer = (struct packer){.frame = frame,
                              .text = malloc(PACKER_TEXT_SIZE),
                              .capacity = PACKER_TEXT_SIZE,
                              .deflater = compress ? deflater_new() : NULL};
    return packer->text && (packer->deflater || !compress);
}

void packer_add_piece(struct packer *packer, const void *text, size_t length)
{
    const struct piece_frame *frame = packer->frame;
    size_t start = packer->pieces.count;
    struct piece piece = {.size = (uint32_t)length, .text_size = (uint32_t)length};

    if (!length || packer->failed)
        return;
    if (!ARRAY_RESERVE(packer->pieces, start + sizeof piece + DEFLATE_BOUND(length) +
                                           (frame ? frame->size : 0) + 8)) {
        packer->failed = true;
        return;
    }
    char *bytes = packer->pieces.items + start + sizeof piece;
    if (packer->deflater) {
        size_t skipped = frame ? frame->head_size : 0;

        piece.size = (uint32_t)deflater_compress(packer->deflater, text, length, bytes + skipped);
        piece.text_crc = deflate_crc(text, length);
        packer->failed = !piece.size;
        if (frame)
            frame->wrap(&piece, bytes);
    } else {
        memcpy(bytes, text, length);
    }
    memset(bytes + piece.size, 0, 8);
    memcpy(bytes - sizeof piece, &piece, sizeof piece);
    packer->pieces.count += piece_span(&piece);
}

void packer_flush(struct packer *packer)
{
    packer_add_piece(packer, packer->text, packer->length);
    packer->length = 0;
}

char *packer_open_large_item(struct packer *packer, size_t size)
{
    if (packer->length + size > PACKER_TEXT_SIZE)
        packer_flush(packer);
    return packer_extend(packer, size);
}

void packer_add(struct packer *packer, const char *text, size_t length)
{
    while (length) {
        size_t part = MIN(length, (size_t)PACKER_ITEM_LIMIT);
        char *at = packer_open_item(packer);
        memcpy(at, text, part);
        packer_close_item(packer, at + part);
        text += part;
        length -= part;
    }
}

void packer_free(struct packer *packer)
{
    free(packer->text);
    deflater_free(packer->deflater);
    ARRAY_FREE(packer->pieces);
}
