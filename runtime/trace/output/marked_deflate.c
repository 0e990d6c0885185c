/* RFC 1951 has the format. Making a code takes as long as using it, and one text of a trace is much
 * like the next. So a code serves many texts, until it does notably worse than at first. */
#include "trace/output/marked_deflate.h"

#include "trace/output/prefix_code.h"

#include <stdlib.h>
#include <string.h>

enum {
    END_OF_BLOCK = 256,
    FIRST_LENGTH_SYMBOL = 257,
    LITERAL_SYMBOLS = 286, /* with the end and the lengths */
    DISTANCE_SYMBOLS = 30,
    HEADER_SYMBOLS = 19,
    LEAST_LENGTH = 3,
    MOST_LENGTH = 258,
    MOST_BITS = 56,    /* of one write */
    LONGEST_CODE = 14, /* which MARKED_DEFLATE_BOUND allows for */
    LONGEST_HEADER_CODE = 7,
    /* From '.' to '9', codes have one length and so are consecutive. That is about what they would
     * get anyway, and lets a number's be worked out all at once. */
    FIRST_DIGIT = '.',
    DIGIT_COUNT = '9' - FIRST_DIGIT + 1,
    DIGIT_BITS = 4,
    HEADER_SIZE = 320,
    TEXTS_PER_CODE = 64,
    MOST_TEXTS_SKIPPED = 32
};

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* It writes whole words, and so up to 8 bytes past its end. */
struct bit_writer {
    unsigned char *at;
    uint64_t bits;
    unsigned count; /* below 8 between writes */
};

struct marked_deflater {
    struct repeats repeats;
    struct code literals[LITERAL_SYMBOLS], distances[DISTANCE_SYMBOLS];
    struct code lengths[MOST_LENGTH + 1]; /* with their extra bits */
    uint64_t first_digit_codes;           /* in each byte, with its first bit highest */
    unsigned char header[HEADER_SIZE];
    struct bit_writer after_header;
    unsigned uses_left;         /* of the code */
    double first_ratio;         /* of packed to plain size, for the text that it was made of */
    unsigned skips, skips_left; /* texts that are not tried, after one that failed */
};

/* A length or a distance is a symbol, and then some bits as they are. */
struct split_number {
    uint32_t symbol, extra, extra_count;
};

ALWAYS_INLINE void write_bits(struct bit_writer *writer, uint64_t bits, unsigned count)
{
    writer->bits |= bits << writer->count;
    writer->count += count;
    memcpy(writer->at, &writer->bits, sizeof writer->bits);
    writer->at += writer->count / 8;
    writer->bits >>= writer->count & ~7U;
    writer->count %= 8;
}

/* The symbol says where the number's highest bit is, and the `kept` bits after it. */
ALWAYS_INLINE struct split_number split(uint32_t number, uint32_t kept)
{
    uint32_t count = (31 ^ (uint32_t)__builtin_clz(number | 1U << kept)) - kept;

    return (struct split_number){(count << kept) + (number >> count), number & ((1U << count) - 1),
                                 count};
}

static struct split_number split_length(uint32_t length)
{
    struct split_number number =
        length == MOST_LENGTH
            ? (struct split_number){LITERAL_SYMBOLS - 1 - FIRST_LENGTH_SYMBOL, 0, 0}
            : split(length - LEAST_LENGTH, 2);

    number.symbol += FIRST_LENGTH_SYMBOL;
    return number;
}

ALWAYS_INLINE struct split_number split_distance(uint32_t distance)
{
    return split(distance - 1, 1);
}

/* A long repeat is written in parts, none of which may be too short. */
ALWAYS_INLINE uint32_t first_part_of(uint32_t length)
{
    return LIKELY(length <= MOST_LENGTH) ? length
                                         : MIN(length - LEAST_LENGTH, (uint32_t)MOST_LENGTH);
}

ALWAYS_INLINE uint32_t nibbles_reversed(uint32_t bits)
{
    bits = (bits & 0x55555555) * 2 + (bits >> 1 & 0x55555555);
    return (bits & 0x33333333) * 4 + (bits >> 2 & 0x33333333);
}

static void write_header(struct marked_deflater *deflater)
{
    static const uint8_t order[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    struct bit_writer writer = {deflater->header, 0, 0};
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
    uint32_t counts[HEADER_SYMBOLS] = {0};
    struct code codes[HEADER_SYMBOLS] = {0};

    for (size_t i = 0; i < sizeof lengths; i++) {
        lengths[i] =
            (uint8_t)(i < LITERAL_SYMBOLS ? deflater->literals[i].length
                                          : deflater->distances[i - LITERAL_SYMBOLS].length);
        counts[lengths[i]]++;
    }
    prefix_code_make(codes, counts, HEADER_SYMBOLS, LONGEST_HEADER_CODE);
    write_bits(&writer, 2 << 1, 3); /* not the last block; it has codes of its own */
    write_bits(&writer, LITERAL_SYMBOLS - FIRST_LENGTH_SYMBOL, 5);
    write_bits(&writer, DISTANCE_SYMBOLS - 1, 5);
    write_bits(&writer, HEADER_SYMBOLS - 4, 4);
    for (size_t i = 0; i < HEADER_SYMBOLS; i++)
        write_bits(&writer, codes[order[i]].length, 3);
    for (size_t i = 0; i < sizeof lengths; i++)
        write_bits(&writer, codes[lengths[i]].bits, codes[lengths[i]].length);
    deflater->after_header = writer;
}

static void make_code(struct marked_deflater *deflater, const struct marked_text *text)
{
    const struct repeats *repeats = &deflater->repeats;
    uint32_t literals[LITERAL_SYMBOLS] = {0}, distances[DISTANCE_SYMBOLS] = {0};

    for (const struct repeat *repeat = repeats->all + 1; repeat < repeats->all + repeats->count;
         repeat++) {
        for (uint32_t at = repeat[-1].end; at < repeat->start; at++)
            literals[(unsigned char)text->text[at]]++;
        for (uint32_t left = repeat->end - repeat->start; left; left -= first_part_of(left)) {
            literals[split_length(first_part_of(left)).symbol]++;
            distances[split_distance(repeat->distance).symbol]++;
        }
    }
    for (uint32_t i = 0; i < LITERAL_SYMBOLS; i++)
        deflater->literals[i].length = i - FIRST_DIGIT < DIGIT_COUNT ? DIGIT_BITS : 0;
    memset(deflater->distances, 0, sizeof deflater->distances);
    prefix_code_make(deflater->literals, literals, LITERAL_SYMBOLS, LONGEST_CODE);
    prefix_code_make(deflater->distances, distances, DISTANCE_SYMBOLS, LONGEST_CODE);
    write_header(deflater);
    for (uint32_t length = LEAST_LENGTH; length <= MOST_LENGTH; length++) {
        struct split_number number = split_length(length);
        struct code code = deflater->literals[number.symbol];

        deflater->lengths[length] = (struct code){code.bits | number.extra << code.length,
                                                  code.length + number.extra_count};
    }
    deflater->first_digit_codes =
        EACH_BYTE * nibbles_reversed(deflater->literals[FIRST_DIGIT].bits);
}

/* The codes of several symbols. */
struct bits {
    uint64_t value;
    uint32_t count;
};

ALWAYS_INLINE struct bits after_code(struct code code, struct bits rest)
{
    return (struct bits){code.bits | rest.value << code.length, code.length + rest.count};
}

/* False unless it is up to eight digits. How many differ is a matter of chance, so a loop over them
 * would often be mispredicted. */
ALWAYS_INLINE bool code_digits(const struct marked_deflater *deflater, const char *text,
                               uint32_t count, struct bits *bits)
{
    uint64_t word;

    memcpy(&word, text, sizeof word);
    if (UNLIKELY(count > sizeof word))
        return false;
    uint64_t wanted = (UINT64_C(1) << 4 * count << 4 * count) - 1;

    word -= EACH_BYTE * FIRST_DIGIT;
    if (UNLIKELY((word | (word + EACH_BYTE * (0x80 - DIGIT_COUNT))) & EACH_BYTE * 0x80 & wanted))
        return false;
    word = (word + deflater->first_digit_codes) & wanted;
    word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
    *bits = (struct bits){nibbles_reversed((uint32_t)(word | word >> 16)), DIGIT_BITS * count};
    return true;
}

ALWAYS_INLINE struct bits bits_of_repeat(const struct marked_deflater *deflater, uint32_t length,
                                         uint32_t distance)
{
    struct split_number number = split_distance(distance);

    return after_code(deflater->lengths[length],
                      after_code(deflater->distances[number.symbol],
                                 (struct bits){number.extra, number.extra_count}));
}

ALWAYS_INLINE void write_literals(struct bit_writer *writer, const struct marked_deflater *deflater,
                                  const char *at, const char *end)
{
    for (; at < end; at++)
        write_bits(writer, deflater->literals[(unsigned char)*at].bits,
                   deflater->literals[(unsigned char)*at].length);
}

ALSO_FOR_NEW_CPUS static size_t write_block(const struct marked_deflater *deflater,
                                            const struct marked_text *marked, unsigned char *packed)
{
    const struct repeat *repeat = deflater->repeats.all, *end = repeat + deflater->repeats.count;
    const char *text = marked->text;
    struct bit_writer writer = deflater->after_header;
    uint32_t at = 0;

    writer.at = mempcpy(packed, deflater->header, (size_t)(writer.at - deflater->header));
    for (repeat++; repeat < end; at = repeat++->end) {
        uint32_t left = repeat->end - repeat->start;
        struct bits digits = {0},
                    bits = bits_of_repeat(deflater, first_part_of(left), repeat->distance);

        if (UNLIKELY(!code_digits(deflater, text + at, repeat->start - at, &digits)))
            write_literals(&writer, deflater, text + at, text + repeat->start);
        if (LIKELY(digits.count + bits.count <= MOST_BITS)) {
            write_bits(&writer, digits.value | bits.value << digits.count,
                       digits.count + bits.count);
        } else {
            write_bits(&writer, digits.value, digits.count);
            write_bits(&writer, bits.value, bits.count);
        }
        while (UNLIKELY(left > MOST_LENGTH)) {
            left -= first_part_of(left);
            bits = bits_of_repeat(deflater, first_part_of(left), repeat->distance);
            write_bits(&writer, bits.value, bits.count);
        }
    }
    write_literals(&writer, deflater, text + at, text + marked->size);
    write_bits(&writer, deflater->literals[END_OF_BLOCK].bits,
               deflater->literals[END_OF_BLOCK].length);
    /* An empty stored block brings it to a byte boundary. */
    write_bits(&writer, 0, 3);
    write_bits(&writer, 0, -writer.count % 8);
    write_bits(&writer, 0xffff0000, 32);
    return (size_t)(writer.at - packed);
}

struct marked_deflater *marked_deflater_new(void)
{
    return calloc(1, sizeof(struct marked_deflater));
}

static bool find_repeats(struct marked_deflater *deflater, const struct marked_text *text)
{
    if (!text->mark_count || text->size > MARKED_TEXT_LIMIT)
        return false;
    if (deflater->skips_left) {
        deflater->skips_left--;
        return false;
    }
    bool is_found = repeats_find(&deflater->repeats, text);

    deflater->skips_left = is_found ? 0 : deflater->skips;
    deflater->skips = is_found ? 0 : MIN(2 * deflater->skips + 1, (unsigned)MOST_TEXTS_SKIPPED);
    return is_found;
}

size_t marked_deflater_compress(struct marked_deflater *deflater, const struct marked_text *text,
                                void *packed)
{
    if (!find_repeats(deflater, text))
        return 0;
    bool is_new = !deflater->uses_left;

    if (is_new)
        make_code(deflater, text);
    size_t size = write_block(deflater, text, packed);
    double ratio = (double)size / (double)text->size;

    if (is_new)
        deflater->first_ratio = ratio;
    deflater->uses_left = is_new                                 ? TEXTS_PER_CODE
                          : ratio > 1.15 * deflater->first_ratio ? 0
                                                                 : deflater->uses_left - 1;
    return size;
}
