#include "trace/output/packer.h"

#include "base/compiler.h"
#include "trace/output/deflate.h"

#include <string.h>

bool packer_start(struct packer *packer, bool compress, const struct piece_frame *frame)
{
    bool is_gzip = compress && !frame;

    *packer = (struct packer){.frame = frame,
                              .text = malloc(PACKER_TEXT_SIZE + MARKED_TEXT_PADDING),
                              .capacity = PACKER_TEXT_SIZE + MARKED_TEXT_PADDING,
                              .compresses = compress,
                              .marked_deflater = is_gzip ? marked_deflater_new() : NULL,
                              .marks = malloc(MARK_LIMIT * sizeof *packer->marks)};
    packer->next_mark = packer->marks;
    return packer->text && packer->marks && (packer->marked_deflater || !is_gzip);
}

size_t packer_deflate(struct packer *packer, const void *text, size_t size, void *packed)
{
    packer->deflater = packer->deflater ?: deflater_new();
    return packer->deflater ? deflater_compress(packer->deflater, text, size, packed) : 0;
}

static size_t compress_text(struct packer *packer, const struct marked_text *text, char *packed)
{
    size_t size = packer->marked_deflater
                      ? marked_deflater_compress(packer->marked_deflater, text, packed)
                      : 0;

    return size ?: packer_deflate(packer, text->text, text->size, packed);
}

static void add_piece(struct packer *packer, const struct marked_text *text)
{
    const struct piece_frame *frame = packer->frame;
    size_t start = packer->pieces.count, length = text->size;
    size_t room = text->mark_count ? MARKED_DEFLATE_BOUND(length) : DEFLATE_BOUND(length);
    struct piece piece = {.size = (uint32_t)length, .text_size = (uint32_t)length};

    if (!length || packer->failed)
        return;
    if (!ARRAY_RESERVE(packer->pieces,
                       start + sizeof piece + room + (frame ? frame->size : 0) + 8)) {
        packer->failed = true;
        return;
    }
    char *bytes = packer->pieces.items + start + sizeof piece;
    if (packer->compresses) {
        size_t skipped = frame ? frame->head_size : 0;

        piece.size = (uint32_t)compress_text(packer, text, bytes + skipped);
        piece.text_crc = deflate_crc(text->text, length);
        packer->failed = !piece.size;
        if (frame)
            frame->wrap(&piece, bytes);
    } else {
        memcpy(bytes, text->text, length);
    }
    memset(bytes + piece.size, 0, 8);
    memcpy(bytes - sizeof piece, &piece, sizeof piece);
    packer->pieces.count += piece_span(&piece);
}

void packer_add_piece(struct packer *packer, const void *text, size_t length)
{
    add_piece(packer, &(struct marked_text){text, length, NULL, 0});
}

void packer_flush(struct packer *packer)
{
    add_piece(packer, &(struct marked_text){packer->text, packer->length, packer->marks,
                                            (size_t)(packer->next_mark - packer->marks)});
    packer->length = 0;
    packer->next_mark = packer->marks;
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
    free(packer->marks);
    free(packer->marked_deflater);
    deflater_free(packer->deflater);
    ARRAY_FREE(packer->pieces);
}
