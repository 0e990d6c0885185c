#include "trace/output/repeats.h"

#include "base/compiler.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t), /* holds the digits that usually differ */
    LONGEST_NUMBER = 10,
    OUT_OF_REACH = 0x80, /* in each byte of a position */
    /* With a search at more than one byte in this many, the marks have failed. */
    BYTES_PER_SEARCH = 32
};

struct finder {
    struct repeats *repeats;
    const char *text;
    struct repeat *last; /* the first is empty, so that there always is one */
    ptrdiff_t searches_left;
    size_t spare_repeats; /* beyond one for each mark */
};

typedef uint64_t word_pair __attribute__((vector_size(2 * WORD), aligned(1), may_alias));

ALWAYS_INLINE uint64_t word_difference(const char *a, const char *b)
{
    uint64_t first, second;

    memcpy(&first, a, WORD);
    memcpy(&second, b, WORD);
    return first ^ second;
}

ALWAYS_INLINE word_pair pair_difference(const char *a, const char *b, size_t offset)
{
    return *(const word_pair *)(a + offset) ^ *(const word_pair *)(b + offset);
}

/* How many of a word's first bytes have none. */
ALWAYS_INLINE uint32_t bytes_before(uint64_t difference)
{
    return difference ? (uint32_t)__builtin_ctzll(difference) / 8 : WORD;
}

/* It may fail to tell for a short size. */
ALWAYS_INLINE bool are_surely_equal(const char *a, const char *b, size_t size)
{
    const size_t pair = sizeof(word_pair);

    if (size < pair)
        return size - 1 < WORD && !(word_difference(a, b) << 8 * (WORD - size));
    word_pair all = pair_difference(a, b, size - pair) |
                    pair_difference(a, b, size < 2 * pair ? 0 : size - 2 * pair);

    for (size_t done = 0; done + 2 * pair < size; done += 2 * pair)
        all |= pair_difference(a, b, done) | pair_difference(a, b, done + pair);
    return !(all[0] | all[1]);
}

ALWAYS_INLINE uint32_t common_length(const char *a, const char *b, uint32_t limit)
{
    uint32_t length = 0;

    for (; length + 2 * WORD < limit; length += 2 * WORD)
        if (word_difference(a + length, b + length) |
            word_difference(a + length + WORD, b + length + WORD))
            break;
    while (length + WORD < limit && !word_difference(a + length, b + length))
        length += WORD;
    return MIN(length + bytes_before(word_difference(a + length, b + length)), limit);
}

static bool is_in_reach(uint32_t distance)
{
    return distance - 1 < REPEAT_MOST_DISTANCE;
}

/* Returns the new last one. */
ALWAYS_INLINE struct repeat *add_repeat(struct repeat *last, uint32_t start, uint32_t end,
                                        uint32_t distance)
{
    if (last->end == start && last->distance == distance)
        last->end = end;
    else if (LIKELY(end - start >= REPEAT_LEAST_LENGTH))
        *++last = (struct repeat){start, end, distance};
    return last;
}

/* Up to a word of them. */
ALWAYS_INLINE uint32_t digits_at(const char *text, uint32_t limit)
{
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    uint64_t word;

    memcpy(&word, text, WORD);
    word ^= '0' * each_byte;
    return MIN(bytes_before((word | (word + (0x80 - 10) * each_byte)) & 0x80 * each_byte), limit);
}

/* The distance to an earlier copy of the next few bytes, among those that were searched for; or 0.
 */
static uint32_t search(struct finder *finder, uint32_t at)
{
    uint32_t bytes;

    memcpy(&bytes, finder->text + at, sizeof bytes);
    uint32_t *last = &finder->repeats->last_by_hash[bytes * 0x9e3779b1U >> (32 - MARK_KIND_BITS)];
    uint32_t distance = at - *last;

    *last = at;
    finder->searches_left--;
    return is_in_reach(distance) && !memcmp(finder->text + at - distance, &bytes, sizeof bytes)
               ? distance
               : 0;
}

/* For a part that differs before its last number. Mostly that is in another number, after which
 * the two agree again. `distance` may be out of reach. */
static __attribute__((noinline)) bool go_past_differences(struct finder *finder, uint32_t at,
                                                          uint32_t end, uint32_t distance)
{
    const char *text = finder->text;

    for (;;) {
        if (finder->searches_left < 0 || !finder->spare_repeats--)
            return false;
        if (is_in_reach(distance)) {
            uint32_t start = at;

            at += common_length(text + at, text + at - distance, end - at);
            finder->last = add_repeat(finder->last, start, at, distance);
        } else {
            finder->spare_repeats++;
            distance = 0;
        }
        if (at + LONGEST_NUMBER >= end)
            return true;
        uint32_t digits = distance ? digits_at(text + at, end - at) : 0;
        uint32_t earlier_digits = distance ? digits_at(text + at - distance, distance) : 0;

        at += digits;
        distance =
            digits || earlier_digits ? distance + digits - earlier_digits : search(finder, at);
        at += !distance && at < end;
    }
}

bool repeats_find(struct repeats *repeats, const struct marked_text *marked)
{
    const char *text = marked->text;
    const struct mark *marks_end = marked->marks + marked->mark_count;
    struct finder finder = {repeats, text,
                            .searches_left = (ptrdiff_t)marked->size / BYTES_PER_SEARCH,
                            .spare_repeats = REPEAT_LIMIT - 1 - marked->mark_count};
    struct repeat *last = repeats->all;
    uint32_t start = 0;

    memset(repeats->last_of_kind, OUT_OF_REACH, sizeof repeats->last_of_kind);
    memset(repeats->last_by_hash, OUT_OF_REACH, sizeof repeats->last_by_hash);
    *last = (struct repeat){0};
    for (const struct mark *mark = marked->marks; mark < marks_end; mark++) {
        uint32_t earlier = repeats->last_of_kind[mark->kind], end = mark->end;
        uint32_t distance = start - earlier, size = end - start - WORD;

        repeats->last_of_kind[mark->kind] = start;
        if (LIKELY(is_in_reach(distance) && end - start > WORD &&
                   are_surely_equal(text + start, text + earlier, size))) {
            size += bytes_before(word_difference(text + start + size, text + earlier + size));
            last = add_repeat(last, start, start + size, distance);
        } else {
            finder.last = last;
            if (!go_past_differences(&finder, start, end, distance))
                return false;
            last = finder.last;
        }
        start = end;
    }
    finder.last = last;
    bool is_done = go_past_differences(&finder, start, (uint32_t)marked->size, 0);

    repeats->count = (size_t)(finder.last - repeats->all) + 1;
    return is_done;
}
