#include "trace/formats/json/parse_ahead.h"

#include "trace/formats/json/event_parser.h"
#include "trace/formats/json/window.h"
#include "trace/team/helper.h"

#include <string.h>

enum {
    HELPER_LIMIT = 2, /* more would wait for the reader, which inflates and imports */
    /* The reader finishes one block while it holds the next. */
    BLOCKS_IN_USE = 2,
    /* Each may scan to the block's end. */
    FAILURES_PER_BLOCK = 8
};

struct block {
    uint64_t offset;
    size_t size;
    ARRAY(struct early_event) events;
    size_t next_event;
    char text[AHEAD_BLOCK_SIZE + WINDOW_PADDING];
    char texts[AHEAD_BLOCK_SIZE + SINK_SLACK], details[2 * AHEAD_BLOCK_SIZE + SINK_SLACK];
};

struct parse_ahead {
    struct helper helpers[HELPER_LIMIT];
    size_t helper_count;
    uint64_t blocks_read, blocks_passed_on;
    bool has_read_all;
    struct block blocks[]; /* by their number, in turn */
};

/* The next brace that follows an object and a comma, or NULL. */
static const char *guess_start(const char *at, const char *end)
{
    while ((at = memchr(at, '}', (size_t)(end - at)))) {
        at = skip_space(at + 1);
        if (*at == ',' && *(at = skip_space(at + 1)) == '{')
            return at;
    }
    return NULL;
}

static void parse_block(void *context)
{
    struct block *block = context;
    const char *at = block->text, *end = block->text + block->size;
    struct sink texts = {block->texts, block->texts + sizeof block->texts - SINK_SLACK};
    struct sink details = {block->details, block->details + sizeof block->details - SINK_SLACK};

    for (int failures = 0; failures < FAILURES_PER_BLOCK && (at = guess_start(at, end));) {
        struct scanner scanner = {.end = end};
        struct parsed_event parsed;
        const char *after = parse_event(&scanner, at, texts, details, &parsed);

        failures += !after;
        if (after && !parsed.flaw && !scanner.repair && parsed.event.phase != 'M') {
            if (!ARRAY_PUSH(block->events,
                            (struct early_event){parsed.event, (uint32_t)(at - block->text),
                                                 (uint32_t)(after - at)}))
                return;
            texts.at = parsed.end_of_texts;
            details.at += parsed.event.details ? details_span(parsed.event.details) : 0;
            if (texts.at > texts.limit || details.at > details.limit)
                return;
        }
        at = after ? after - 1 : at;
    }
}

struct parse_ahead *parse_ahead_new(int32_t spare_cores)
{
    size_t count = (size_t)MIN(spare_cores, HELPER_LIMIT);
    struct parse_ahead *ahead =
        calloc(1, sizeof *ahead + (count + BLOCKS_IN_USE) * sizeof *ahead->blocks);

    for (; ahead && ahead->helper_count < count; ahead->helper_count++)
        helper_start(&ahead->helpers[ahead->helper_count]);
    return ahead;
}

static struct block *block_numbered(struct parse_ahead *ahead, uint64_t number)
{
    return &ahead->blocks[number % (ahead->helper_count + BLOCKS_IN_USE)];
}

static void read_block(struct parse_ahead *ahead, struct source *source, uint64_t offset)
{
    struct block *block = block_numbered(ahead, ahead->blocks_read);

    block->offset = offset;
    block->size = ahead->has_read_all ? 0 : source_read(source, block->text, AHEAD_BLOCK_SIZE);
    block->events.count = block->next_event = 0;
    memset(block->text + block->size, 0, WINDOW_PADDING);
    ahead->has_read_all = block->size < AHEAD_BLOCK_SIZE;
    helper_give(&ahead->helpers[ahead->blocks_read++ % ahead->helper_count], parse_block, block);
}

size_t parse_ahead_read(struct parse_ahead *ahead, struct source *source, char *bytes,
                        uint64_t offset)
{
    /* A helper that has been given a further block is done with the one that is passed on. */
    while (ahead->blocks_read <= ahead->blocks_passed_on + ahead->helper_count)
        read_block(ahead, source,
                   offset + (ahead->blocks_read - ahead->blocks_passed_on) * AHEAD_BLOCK_SIZE);
    const struct block *block = block_numbered(ahead, ahead->blocks_passed_on++);

    memcpy(bytes, block->text, block->size);
    return block->size;
}

struct early_event *parse_ahead_event_at(struct parse_ahead *ahead, uint64_t offset)
{
    for (uint64_t back = 1; back <= MIN(ahead->blocks_passed_on, BLOCKS_IN_USE); back++) {
        struct block *block = block_numbered(ahead, ahead->blocks_passed_on - back);

        if (offset < block->offset)
            continue;
        for (; block->next_event < block->events.count; block->next_event++) {
            struct early_event *early = &block->events.items[block->next_event];

            if (early->start >= offset - block->offset)
                return early->start == offset - block->offset ? early : NULL;
        }
        break;
    }
    return NULL;
}

void parse_ahead_free(struct parse_ahead *ahead)
{
    if (!ahead)
        return;
    for (size_t i = 0; i < ahead->helper_count; i++)
        helper_stop(&ahead->helpers[i]);
    for (size_t i = 0; i < ahead->helper_count + BLOCKS_IN_USE; i++)
        ARRAY_FREE(ahead->blocks[i].events);
    free(ahead);
}
