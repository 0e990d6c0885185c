#include "trace/output/prefix_code.h"

enum {
    SYMBOL_LIMIT = 288
};

/* The codes share 2^`longest` places, of which each starts with one. A code that doubles its places
 * loses a bit. That goes to the one that gains most for them, until no place is left. */
static void share_places(uint32_t *places, const struct code *codes, const uint32_t *counts,
                         size_t symbol_count, unsigned longest)
{
    uint32_t left = 1U << longest, half = left / 2;
    uint16_t symbols[SYMBOL_LIMIT];
    size_t counted = 0;

    for (size_t i = 0; i < symbol_count; i++) {
        places[i] = codes[i].length ? 1U << (longest - codes[i].length) : 1;
        left -= places[i];
        if (!codes[i].length && counts[i])
            symbols[counted++] = (uint16_t)i;
    }
    size_t free_count = counted;

    for (size_t i = 0; i < symbol_count; i++)
        if (!codes[i].length && !counts[i])
            symbols[free_count++] = (uint16_t)i;
    while (left) {
        size_t best = SIZE_MAX;

        for (size_t i = 0; i < free_count && (i < counted || best == SIZE_MAX); i++) {
            size_t symbol = symbols[i];

            if (places[symbol] <= left && places[symbol] < half &&
                (best == SIZE_MAX ||
                 (uint64_t)counts[symbol] * places[best] > (uint64_t)counts[best] * places[symbol]))
                best = symbol;
        }
        if (best == SIZE_MAX)
            return;
        left -= places[best];
        places[best] *= 2;
    }
}

static uint32_t reversed(uint32_t bits, unsigned length)
{
    uint32_t result = 0;

    for (; length--; bits >>= 1)
        result = result << 1 | (bits & 1);
    return result;
}

/* Short codes come first, and those of one length are in the order of their symbols. */
void prefix_code_make(struct code *codes, const uint32_t *counts, size_t symbol_count,
                      unsigned longest)
{
    uint32_t places[SYMBOL_LIMIT], next = 0;

    share_places(places, codes, counts, symbol_count, longest);
    for (unsigned length = 1; length <= longest; length++, next *= 2)
        for (size_t i = 0; i < symbol_count; i++)
            if (places[i] == 1U << (longest - length))
                codes[i] = (struct code){reversed(next++, length), length};
}
