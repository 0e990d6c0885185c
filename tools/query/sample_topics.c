/* Topics about samples. A sample's stack is the slices that are open around it. */
#include "base/hash.h"
#include "query/topics.h"

#include <string.h>

#define NO_SAMPLES "no samples are selected; 'rankweave run --sample 1000' records them"

enum counter {
    CYCLES,
    INSTRUCTIONS,
    CACHE_REFERENCES,
    CACHE_MISSES,
    BRANCHES,
    BRANCH_MISSES,
    PAGE_FAULTS,
    TASK_CLOCK,
    COUNTER_COUNT
};

static const char *const counter_keys[COUNTER_COUNT] = {
    "cycles",   "instructions",  "cache_references", "cache_misses",
    "branches", "branch_misses", "page_faults",      "task_clock_ns"};

struct tally {
    int64_t count, ns;
};

struct symbol_row {
    struct group_row row;
    const struct symbol_row *all; /* the row without a name, of all samples of its place */
    struct tally self, total;
    int64_t last_counted; /* the count of `all` then, so that a recursive function counts once */
    int64_t line;
    int64_t counters[COUNTER_COUNT];
    unsigned measured;
};

static void add_sample(struct tally *tally, const struct item *sample)
{
    tally->count++;
    add_to(&tally->ns, MAX(item_integer(sample, "cpu_ns", 0), 0));
}

static struct item frame_of(const struct item *sample, size_t depth)
{
    struct item frame = *sample;

    frame.site = sample_frame(sample, depth);
    return frame;
}

/* --name chooses rows, and does not change what they are a share of. */
static struct symbol_row *count_in_all(struct answer *answer, const struct item *sample)
{
    struct symbol_row *all = sample->is_in_range ? answer_row(answer, sample, 0, NULL) : NULL;

    if (all)
        add_sample(&all->total, sample);
    return all;
}

/* A frame names its image when it ends, which is after its samples. */
static void note_image(struct answer *answer, const struct item *frame)
{
    const char *image = item_text(frame, "image");
    struct symbol_row *row =
        image ? answer_row(answer, frame, frame->site->source_hash, NULL) : NULL;

    if (row && !*row->row.part)
        answer_check(answer, group_row_set_part(&row->row, image));
}

static void add_counters(struct symbol_row *row, const struct item *sample)
{
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        int64_t value = item_integer(sample, counter_keys[counter], UNKNOWN);

        if (value >= 0) {
            add_to(&row->counters[counter], value);
            row->measured |= 1U << counter;
        }
    }
}

static void count_symbols(struct answer *answer, const struct item *item)
{
    if (item->roles & ROLE_STACK_FRAME) {
        note_image(answer, item);
        return;
    }
    const struct symbol_row *all = count_in_all(answer, item);

    for (size_t depth = 0, count = all ? sample_depth(item) : 0; depth < count; depth++) {
        struct item frame = frame_of(item, depth);
        struct symbol_row *row = frame.site->is_selected
                                     ? answer_row(answer, &frame, frame.site->source_hash, NULL)
                                     : NULL;

        if (!row)
            continue;
        row->all = all;
        if (row->last_counted != all->total.count)
            add_sample(&row->total, item);
        row->last_counted = all->total.count;
        if (depth + 1 == count) {
            add_sample(&row->self, item);
            add_counters(row, item);
        }
    }
}

static struct cell percent_cell(int64_t count, const struct symbol_row *all)
{
    return real_cell(100 * (double)count / (double)all->total.count);
}

static void write_symbol(struct answer *answer, const struct group_row *row)
{
    const struct symbol_row *symbol = (const struct symbol_row *)row;
    const struct site *source = row->source ?: &(const struct site){0};

    if (symbol->all)
        answer_write(
            answer, row,
            CELLS(text_cell(row->name), INTEGER_CELL(symbol->self.count),
                  INTEGER_CELL(symbol->total.count), percent_cell(symbol->self.count, symbol->all),
                  percent_cell(symbol->total.count, symbol->all), DURATION_CELL(symbol->self.ns),
                  DURATION_CELL(symbol->total.ns), text_cell(source->file),
                  cell_if(source->line, INTEGER_CELL(source->line)), text_cell(row->part)));
}

static struct cell counter_cell(const struct symbol_row *symbol, enum counter counter)
{
    return cell_if(symbol->measured >> counter & 1, INTEGER_CELL(symbol->counters[counter]));
}

static struct cell ratio_cell(const struct symbol_row *symbol, enum counter part,
                              enum counter whole)
{
    return cell_if(
        symbol->measured >> part & 1 && symbol->counters[whole],
        real_cell((double)symbol->counters[part] / (double)MAX(symbol->counters[whole], 1)));
}

static void write_counters(struct answer *answer, const struct group_row *row)
{
    const struct symbol_row *symbol = (const struct symbol_row *)row;

    if (symbol->measured)
        answer_write(
            answer, row,
            CELLS(text_cell(row->name), INTEGER_CELL(symbol->self.count),
                  counter_cell(symbol, CYCLES), counter_cell(symbol, INSTRUCTIONS),
                  ratio_cell(symbol, INSTRUCTIONS, CYCLES), counter_cell(symbol, CACHE_REFERENCES),
                  counter_cell(symbol, CACHE_MISSES),
                  ratio_cell(symbol, CACHE_MISSES, CACHE_REFERENCES),
                  counter_cell(symbol, BRANCHES), counter_cell(symbol, BRANCH_MISSES),
                  ratio_cell(symbol, BRANCH_MISSES, BRANCHES), counter_cell(symbol, PAGE_FAULTS),
                  cell_if(symbol->measured >> TASK_CLOCK & 1,
                          DURATION_CELL(symbol->counters[TASK_CLOCK])),
                  text_cell(row->source ? row->source->file : NULL), text_cell(row->part)));
}

static const char *file_of(const struct item *sample)
{
    const struct site *source = sample->site->source;

    return item_text(sample, "file") ?: source && source->file ? source->file : "";
}

static int64_t line_of(const struct item *sample)
{
    return item_integer(sample, "line", sample->site->source ? sample->site->source->line : 0);
}

static void count_line(struct answer *answer, const struct item *sample)
{
    const struct symbol_row *all = count_in_all(answer, sample);

    if (!all || !sample->site->is_selected)
        return;
    uint64_t subject = hash_add(sample->site->name_hash, (uint64_t)line_of(sample));
    struct symbol_row *row =
        answer_row(answer, sample, hash_add_text(subject, file_of(sample)), file_of(sample));

    if (row) {
        row->all = all;
        row->line = line_of(sample);
        add_sample(&row->self, sample);
    }
}

static void write_line(struct answer *answer, const struct group_row *row)
{
    const struct symbol_row *place = (const struct symbol_row *)row;

    if (place->all)
        answer_write(
            answer, row,
            CELLS(text_cell(row->name), INTEGER_CELL(place->self.count),
                  percent_cell(place->self.count, place->all), DURATION_CELL(place->self.ns),
                  cell_if(place->line > 0, INTEGER_CELL(place->line)), text_cell(row->part)));
}

/* The frames from the outermost, with ';' between them. NULL unless --name matches one. */
static const char *folded_stack(struct answer *answer, const struct item *sample)
{
    text_buffer *text = answer->state;
    bool is_selected = false;

    text->count = 0;
    for (size_t depth = 0; sample->is_in_range && depth < sample_depth(sample); depth++) {
        const struct walk_site *frame = sample_frame(sample, depth);

        if (!answer_check(answer, ARRAY_RESERVE(*text, text->count + strlen(frame->name) + 1)))
            return NULL;
        for (const char *at = frame->name; *at; at++)
            text->items[text->count++] = (char)(*at == ';' ? ':' : *at);
        text->items[text->count++] = ';';
        is_selected |= frame->is_selected;
    }
    if (is_selected)
        text->items[text->count - 1] = '\0';
    return is_selected ? text->items : NULL;
}

static void forget_stack(struct answer *answer)
{
    ARRAY_FREE(*(text_buffer *)answer->state);
}

static void count_stack(struct answer *answer, const struct item *sample)
{
    const char *stack = folded_stack(answer, sample);
    struct symbol_row *row =
        stack ? answer_row(answer, sample, hash_add_text(0, stack), stack) : NULL;

    if (row) {
        row->row.name = "";
        add_sample(&row->self, sample);
    }
}

static void write_stack(struct answer *answer, const struct group_row *row)
{
    answer_write(
        answer, row,
        CELLS(text_cell(row->part), INTEGER_CELL(((const struct symbol_row *)row)->self.count)));
}

static void list_sample(struct answer *answer, const struct item *sample)
{
    const char *stack = folded_stack(answer, sample);

    if (stack)
        answer_list(answer, sample->thread,
                    CELLS(MOMENT_CELL(sample->start_ns), text_cell(sample->site->name),
                          text_cell(file_of(sample)),
                          cell_if(line_of(sample) > 0, INTEGER_CELL(line_of(sample))),
                          text_cell(stack)));
}

#define STATISTIC .sees_unselected = true, .row_size = sizeof(struct symbol_row)
#define WITH_STACKS \
    .sees_unselected = true, .state_size = sizeof(text_buffer), .end_rank = forget_stack

const struct topic sample_topics[] = {
    {"samples", "how often each function was sampled, itself and with its callees",
     "name self total self_percent total_percent self_ns total_ns file line image", "-self",
     ROLE_SAMPLE | ROLE_STACK_FRAME, STATISTIC, .visit = count_symbols, .write_row = write_symbol,
     .when_absent = NO_SAMPLES},
    {"sample-lines", "the same for each line of source", "name self self_percent self_ns line file",
     "-self", ROLE_SAMPLE, STATISTIC, .visit = count_line, .write_row = write_line,
     .when_absent = NO_SAMPLES},
    {"sample-counters", "each function's cycles, instructions, cache and branch misses",
     "name self cycles instructions ipc cache_references cache_misses cache_miss_rate branches "
     "branch_misses branch_miss_rate page_faults task_clock_ns file image",
     "-self", ROLE_SAMPLE | ROLE_STACK_FRAME, STATISTIC, .visit = count_symbols,
     .write_row = write_counters,
     .when_absent = "no counters are selected; 'rankweave run --counters' records them"},
    {"sample-times", "each sample, with its stack", "time_ns name file line stack", NULL,
     ROLE_SAMPLE, WITH_STACKS, .visit = list_sample, .when_absent = NO_SAMPLES},
    {"folded", "folded stacks, the input of flame graph tools", "stack count", NULL, ROLE_SAMPLE,
     WITH_STACKS, .row_size = sizeof(struct symbol_row), .visit = count_stack,
     .write_row = write_stack, .when_absent = NO_SAMPLES, .is_folded = true},
    {0}};
