/* zlib inflates what the packer makes of any text, with good marks, wrong ones or none. */
#include "support/check.h"
#include "support/seeded.h"
#include "trace/output/packer.h"

#include <zlib.h>

enum {
    SEEDS = 60,
    KINDS = 40,
    LONGEST_RUN = 3000
};

struct style {
    int64_t kinds, items, noise_percent, wrong_mark_percent, run_percent;
};

static bool happens(int64_t percent)
{
    return random_below(100) < percent;
}

/* Some bytes are far rarer than others, which makes for the longest codes. */
static char *put_noise(char *at)
{
    for (int64_t count = random_below(60); count; count--)
        *at++ = (char)(happens(10) ? random_below(256)
                                   : __builtin_ctzll((uint64_t)random_below(1 << 22) | 1 << 22));
    return at;
}

static char *put_item(struct packer *packer, char *at, const struct style *style, int64_t time)
{
    int64_t kind = random_below(style->kinds),
            length = happens(style->run_percent) ? random_below(LONGEST_RUN) : 0;
    uint32_t hash =
        (uint32_t)(happens(style->wrong_mark_percent) ? random_below(KINDS) : kind) * 0x9e3779b1U;

    at += sprintf(at, "{\"name\":\"kind %d\",\"ts\":%lld", (int)kind, (long long)time);
    packer_mark(packer, at, hash);
    at = (char *)memset(at, 'a' + (int)kind % 26, (size_t)length) + length;
    if (happens(style->noise_percent))
        at = put_noise(at);
    at += sprintf(at, ",\"the duration\":%d", (int)random_below(1 << random_below(20)));
    if (!happens(style->wrong_mark_percent))
        packer_mark(packer, at, ~hash);
    return stpcpy(at, "},\n");
}

/* Returns the size of the pieces. */
static size_t check_pieces(const piece_list *pieces, const char *text, size_t size)
{
    static char inflated[PACKER_TEXT_SIZE + 1];
    size_t done = 0;

    for (size_t at = 0; at < pieces->count;) {
        const struct piece *piece = (const struct piece *)(pieces->items + at);
        z_stream stream = {.next_in = (Bytef *)(piece + 1),
                           .avail_in = piece->size,
                           .next_out = (Bytef *)inflated,
                           .avail_out = sizeof inflated};

        CHECK_EQ(inflateInit2(&stream, -MAX_WBITS), Z_OK);
        CHECK_EQ(inflate(&stream, Z_SYNC_FLUSH), Z_OK);
        /* It has stopped between blocks, with no bit left over. */
        CHECK(stream.avail_in == 0 && stream.data_type == 128);
        CHECK_EQ(stream.total_out, piece->text_size);
        CHECK(done + stream.total_out <= size && !memcmp(inflated, text + done, stream.total_out));
        CHECK_EQ(crc32(0, (Bytef *)inflated, (uInt)stream.total_out), piece->text_crc);
        done += stream.total_out;
        at += piece_span(piece);
        inflateEnd(&stream);
    }
    CHECK_EQ(done, size);
    return pieces->count;
}

/* Returns how many times smaller the text gets. */
static size_t check_style(struct style style, bool has_helper)
{
    struct packer packer;
    ARRAY(char) plain = {0};
    int64_t time = random_below(1000000);

    CHECK(packer_start(&packer, true, NULL));
    if (has_helper)
        packer_use_spare_core(&packer);
    for (int64_t i = 0; i < style.items; i++) {
        char *start = packer_open_item(&packer);
        char *end = put_item(&packer, start, &style, time += random_below(2000));

        if (!CHECK(ARRAY_RESERVE(plain, plain.count + (size_t)(end - start))))
            break;
        memcpy(plain.items + plain.count, start, (size_t)(end - start));
        plain.count += (size_t)(end - start);
        packer_close_item(&packer, end);
    }
    packer_flush(&packer);
    size_t ratio =
        plain.count / MAX(check_pieces(packer_pieces(&packer), plain.items, plain.count), 1U);

    CHECK(!packer.failed);
    packer_free(&packer);
    ARRAY_FREE(plain);
    return ratio;
}

static int64_t random_percent(void)
{
    return (const int64_t[]){0, 0, 1, 10, 100}[random_below(5)];
}

int main(void)
{
    CHECK(check_style((struct style){.kinds = 4, .items = 20000}, false) >= 5);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct style style;

        random_seed(seed);
        style.kinds = 1 + random_below(KINDS);
        style.items = 1 + random_below(happens(20) ? 4 : 12000);
        style.noise_percent = random_percent();
        style.wrong_mark_percent = random_percent();
        style.run_percent = random_percent() / 4;
        check_style(style, seed % 2);
    }
    return check_result();
}
