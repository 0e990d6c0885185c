/* Collects one team member's encoded text, and cuts it into pieces for the output file. */
#ifndef RANKWEAVE_TRACE_OUTPUT_PACKER_H
#define RANKWEAVE_TRACE_OUTPUT_PACKER_H

#include "base/array.h"
#include "base/compiler.h"
#include "trace/output/marked_deflate.h"
#include "trace/team/helper.h"

#include <stdint.h>

enum {
    PACKER_TEXT_SIZE = MARKED_TEXT_LIMIT,
    PACKER_ITEM_LIMIT = 32 * 1024
};

/* Followed by its bytes. The next piece starts at a multiple of 8. */
struct piece {
    uint32_t size;
    uint32_t text_size;
    uint32_t text_crc;
    uint32_t reserved;
};

static inline size_t piece_span(const struct piece *piece)
{
    return sizeof *piece + (((size_t)piece->size + 7) & ~(size_t)7);
}

typedef ARRAY(char) piece_list;

/* What a format puts around each deflated piece. Without one, they are parts of one gzip member. */
struct piece_frame {
    size_t head_size, size;
    /* The piece's bytes lie `head_size` after `start`. Adds `size` to its size. */
    void (*wrap)(struct piece *piece, char *start);
};

/* Turns texts into pieces. While the helper is at work, nobody else may touch it. */
struct press {
    const struct piece_frame *frame; /* or NULL */
    bool compresses;
    struct deflater *deflater;               /* NULL until it is needed */
    struct marked_deflater *marked_deflater; /* NULL unless pieces are parts of one gzip member */
    struct marked_text text;
    piece_list pieces;
    bool failed;
};

struct packer_buffer {
    char *text;
    size_t capacity;
    struct mark *marks;
};

struct packer {
    char *text;
    size_t length, capacity;
    struct mark *marks, *next_mark;
    struct packer_buffer spare; /* only with a helper: that which it works on */
    struct press press;
    struct helper helper;
    void *shared; /* the writer's, for what its streams have in common */
    bool failed;
};

MUST_CHECK bool packer_start(struct packer *packer, bool compress, const struct piece_frame *frame);
/* Has another thread compress from now on, if that is possible. */
void packer_use_spare_core(struct packer *packer);

/* Turns the text so far into a piece. */
void packer_flush(struct packer *packer);
/* The pieces so far, one after another. The caller sets the count to 0, and may then use them until
 * it adds more text. `failed` is then up to date. */
piece_list *packer_pieces(struct packer *packer);

static inline bool packer_is_full(const struct packer *packer)
{
    return packer->length > PACKER_TEXT_SIZE - PACKER_ITEM_LIMIT;
}

/* Gives room for PACKER_ITEM_LIMIT bytes, which end up in one piece. */
static inline char *packer_open_item(struct packer *packer)
{
    if (packer_is_full(packer))
        packer_flush(packer);
    return packer->text + packer->length;
}

/* The same for an item of up to `size` bytes. NULL when memory runs out. Only imported events make
 * pieces larger than PACKER_TEXT_SIZE, which a team of ranks could not carry. */
MUST_CHECK char *packer_open_large_item(struct packer *packer, size_t size);

/* Gives room in the piece that is being filled, however full it is. NULL when memory runs out. */
static inline char *packer_extend(struct packer *packer, size_t size)
{
    size += packer->length + MARKED_TEXT_PADDING;
    if (size <= packer->capacity || array_grow(&packer->text, &packer->capacity, size, 1))
        return packer->text + packer->length;
    packer->failed = true;
    return NULL;
}

static inline void packer_close_item(struct packer *packer, const char *end)
{
    packer->length = (size_t)(end - packer->text);
}

/* Marks the end of a number in the open item; see repeats.h. An item may have one mark for each
 * 16 of its bytes. */
static inline void packer_mark(struct packer *packer, const char *end, uint32_t hash_of_kind)
{
    *packer->next_mark++ =
        (struct mark){(uint32_t)(end - packer->text), hash_of_kind >> (32 - MARK_KIND_BITS)};
}

/* For an open item that will not be closed. */
static inline void packer_unmark_item(struct packer *packer)
{
    while (packer->next_mark > packer->marks && packer->next_mark[-1].end > packer->length)
        packer->next_mark--;
}

/* Adds text of any length, which may span pieces. */
void packer_add(struct packer *packer, const char *text, size_t length);

/* Makes a piece of its own, past the text that is waiting. */
void packer_add_piece(struct packer *packer, const void *text, size_t length);

/* As deflater_compress(), for a writer that compresses parts of its pieces. */
size_t packer_deflate(struct packer *packer, const void *text, size_t size, void *packed);

void packer_free(struct packer *packer);

#endif
