/* Collects one team member's encoded text, and cuts it into pieces for the output file. */
#ifndef RANKWEAVE_TRACE_WRITE_PACKER_H
#define RANKWEAVE_TRACE_WRITE_PACKER_H

#include "base/array.h"

#include <stdint.h>

enum {
    PACKER_TEXT_SIZE = 256 * 1024,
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

struct packer {
    char *text;
    size_t length, capacity;
    struct deflater *deflater; /* NULL if pieces stay uncompressed */
    ARRAY(char) pieces;
    bool failed;
};

bool packer_start(struct packer *packer, bool compress);

/* Turns the text so far into a piece. */
void packer_flush(struct packer *packer);

/* Gives room for PACKER_ITEM_LIMIT bytes, which end up in one piece. */
static inline char *packer_open_item(struct packer *packer)
{
    if (packer->length > PACKER_TEXT_SIZE - PACKER_ITEM_LIMIT)
        packer_flush(packer);
    return packer->text + packer->length;
}

/* The same for an item of up to `size` bytes. NULL when memory runs out. Only imported events make
 * pieces larger than PACKER_TEXT_SIZE, which a team of ranks could not carry. */
char *packer_open_large_item(struct packer *packer, size_t size);

static inline void packer_close_item(struct packer *packer, const char *end)
{
    packer->length = (size_t)(end - packer->text);
}

/* Adds text of any length, which may span pieces. */
void packer_add(struct packer *packer, const char *text, size_t length);

/* Makes a piece of its own, past the text that is waiting. */
void packer_add_piece(struct packer *packer, const void *text, size_t length);

void packer_free(struct packer *packer);

#endif
