#include "trace/output/packer.h"

#include "base/compiler.h"
#include "trace/output/deflate.h"

#include <string.h>

static bool allocate(struct packer_buffer *buffer)
{
    buffer->capacity = PACKER_TEXT_SIZE + MARKED_TEXT_PADDING;
    buffer->text = malloc(buffer->capacity);
    buffer->marks = malloc(MARK_LIMIT * sizeof *buffer->marks);
    return buffer->text && buffer->marks;
}

static void swap_buffers(struct packer *packer)
{
    struct packer_buffer next = packer->spare;

    packer->spare = (struct packer_buffer){packer->text, packer->capacity, packer->marks};
    packer->text = next.text;
    packer->capacity = next.capacity;
    packer->next_mark = packer->marks = next.marks;
}

bool packer_start(struct packer *packer, bool compress, const struct piece_frame *frame)
{
    bool is_gzip = compress && !frame;

    *packer = (struct packer){
        .press = {frame, compress, .marked_deflater = is_gzip ? marked_deflater_new() : NULL}};
    bool has_buffer = allocate(&packer->spare);

    swap_buffers(packer);
    return has_buffer && (packer->press.marked_deflater || !is_gzip);
}

void packer_use_spare_core(struct packer *packer)
{
    if (packer->press.compresses && allocate(&packer->spare))
        helper_start(&packer->helper);
}

static size_t deflate_any(struct press *press, const void *text, size_t size, void *packed)
{
    press->deflater = press->deflater ?: deflater_new();
    return press->deflater ? deflater_compress(press->deflater, text, size, packed) : 0;
}

static void press_text(void *context)
{
    struct press *press = context;
    const struct marked_text *text = &press->text;
    const struct piece_frame *frame = press->frame;
    size_t start = press->pieces.count;
    size_t room = text->mark_count ? MARKED_DEFLATE_BOUND(text->size) : DEFLATE_BOUND(text->size);
    struct piece piece = {.size = (uint32_t)text->size, .text_size = (uint32_t)text->size};

    if (!ARRAY_RESERVE(press->pieces,
                       start + sizeof piece + room + (frame ? frame->size : 0) + 8)) {
        press->failed = true;
        return;
    }
    char *bytes = press->pieces.items + start + sizeof piece;
    if (press->compresses) {
        char *packed = bytes + (frame ? frame->head_size : 0);
        size_t size = press->marked_deflater
                          ? marked_deflater_compress(press->marked_deflater, text, packed)
                          : 0;

        piece.size = (uint32_t)(size ?: deflate_any(press, text->text, text->size, packed));
        piece.text_crc = deflate_crc(text->text, text->size);
        press->failed |= !piece.size;
        if (frame)
            frame->wrap(&piece, bytes);
    } else {
        memcpy(bytes, text->text, text->size);
    }
    memset(bytes + piece.size, 0, 8);
    memcpy(bytes - sizeof piece, &piece, sizeof piece);
    press->pieces.count += piece_span(&piece);
}

static struct press *idle_press(struct packer *packer)
{
    helper_wait(&packer->helper);
    packer->failed |= packer->press.failed;
    return &packer->press;
}

static void start_piece(struct packer *packer, struct marked_text text)
{
    idle_press(packer)->text = text;
    if (text.size && !packer->failed)
        helper_give(&packer->helper, press_text, &packer->press);
}

void packer_add_piece(struct packer *packer, const void *text, size_t length)
{
    start_piece(packer, (struct marked_text){text, length, NULL, 0});
    idle_press(packer);
}

void packer_flush(struct packer *packer)
{
    start_piece(packer, (struct marked_text){packer->text, packer->length, packer->marks,
                                             (size_t)(packer->next_mark - packer->marks)});
    if (packer->helper.has_thread)
        swap_buffers(packer);
    packer->length = 0;
    packer->next_mark = packer->marks;
}

piece_list *packer_pieces(struct packer *packer)
{
    return &idle_press(packer)->pieces;
}

size_t packer_deflate(struct packer *packer, const void *text, size_t size, void *packed)
{
    return deflate_any(idle_press(packer), text, size, packed);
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
    helper_stop(&packer->helper);
    free(packer->text);
    free(packer->marks);
    free(packer->spare.text);
    free(packer->spare.marks);
    free(packer->press.marked_deflater);
    deflater_free(packer->press.deflater);
    ARRAY_FREE(packer->press.pieces);
}
