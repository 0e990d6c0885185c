#include "base/spelling.h"

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    LONGEST_NAME = 63,
    SHORTEST_START = 3,
    LETTERS_PER_SLIP = 3,
    MOST_SLIPS = 2
};

/* Not tolower(), which follows the program's locale. */
static int folded(char letter)
{
    return letter == '_' ? '-' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_same(char a, char b)
{
    return folded(a) == folded(b);
}

/* A slip adds, drops or changes a letter, or swaps two. */
static size_t slips_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t rows[3][LONGEST_NAME + 1] = {0};

    for (size_t i = 0; i <= a_length; i++) {
        uint8_t *row = rows[i % 3];
        const uint8_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        for (size_t j = 0; j <= b_length; j++) {
            int slips = (int)(i + j);
            if (i && j)
                slips =
                    MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !is_same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && is_same(a[i - 1], b[j - 2]) && is_same(a[i - 2], b[j - 1]))
                slips = MIN(slips, two_above[j - 2] + 1);
            row[j] = (uint8_t)slips;
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *known)
{
    size_t length = strlen(known), shorter = MIN(length, suggestion->length);

    if (MAX(length, suggestion->length) > LONGEST_NAME)
        return;
    size_t distance = slips_between(suggestion->typed, suggestion->length, known, length);
    bool is_start =
        shorter >= SHORTEST_START && slips_between(suggestion->typed, shorter, known, shorter) == 0;

    if (!is_start && distance > MIN(suggestion->length / LETTERS_PER_SLIP, MOST_SLIPS))
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
