/* Topics about allocations. A block belongs to the thread that allocated it, whichever frees it. */
#include "base/hash.h"
#include "base/string_table.h"
#include "query/topics.h"

#include <string.h>

struct pool_row {
    struct group_row row;
    int64_t allocations, frees, allocated_bytes, usage_bytes, peak_bytes, leaks, leaked_bytes;
};

/* What one process holds of one row. */
struct level {
    struct pool_row *pool;
    int64_t bytes;
};

struct block {
    const struct walk_site *site; /* NULL once it is freed */
    const struct walk_thread *thread;
    int64_t time_ns, bytes;
    size_t level; /* from 1; 0 if no row counts it */
    bool is_selected;
    char address[ADDRESS_TEXT_SIZE];
    const char *stack; /* or NULL */
};

struct allocations {
    ARRAY(struct block) blocks;
    ARRAY(size_t) vacancies;
    struct map live; /* indexes of blocks, by a hash of process, pool and address */
    ARRAY(struct level) levels;
    struct map level_numbers; /* by a hash of process and row */
    struct string_table stacks;
    bool has_reached_window;
};

static int64_t allocated_bytes(const struct item *item)
{
    return item_integer(item, "allocated", UNKNOWN);
}

static size_t level_of(struct answer *answer, const struct item *item)
{
    struct allocations *allocations = answer->state;
    struct pool_row *pool = answer_row(answer, item, item->site->name_hash, NULL);
    uint64_t key = hash_add(hash_add(0, (uintptr_t)pool), item->thread->source->subprocess);
    uint64_t *number = pool ? map_insert(&allocations->level_numbers, key) : NULL;

    if (number && !*number && ARRAY_PUSH(allocations->levels, (struct level){pool, 0}))
        *number = allocations->levels.count;
    return answer_check(answer, number && *number) ? *number : 0;
}

/* What is held when the time window opens counts towards its peak. */
static void reach_window(struct allocations *allocations)
{
    for (size_t i = 0; !allocations->has_reached_window && i < allocations->levels.count; i++) {
        const struct level *level = &allocations->levels.items[i];

        level->pool->peak_bytes = MAX(level->pool->peak_bytes, level->bytes);
    }
    allocations->has_reached_window = true;
}

static void change_level(struct answer *answer, const struct block *block, int64_t time_ns,
                         bool is_allocation)
{
    struct allocations *allocations = answer->state;

    if (!block->level || time_ns >= answer->walk.to_ns)
        return;
    struct level *level = &allocations->levels.items[block->level - 1];
    struct pool_row *pool = level->pool;

    add_to(&level->bytes, is_allocation ? block->bytes : -block->bytes);
    if (time_ns < answer->walk.from_ns)
        return;
    pool->peak_bytes = MAX(pool->peak_bytes, level->bytes);
    pool->allocations += is_allocation;
    pool->frees += !is_allocation;
    add_to(&pool->allocated_bytes, is_allocation ? block->bytes : 0);
}

static const char *keep_stack(struct answer *answer, const char *stack)
{
    struct allocations *allocations = answer->state;
    const char *kept = string_table_intern(&allocations->stacks, stack);

    answer_check(answer, kept);
    return kept;
}

static void add_block(struct answer *answer, const struct item *item, uint64_t key,
                      const char *address)
{
    struct allocations *allocations = answer->state;
    size_t index = allocations->vacancies.count
                       ? allocations->vacancies.items[--allocations->vacancies.count]
                       : allocations->blocks.count;
    uint64_t *live =
        ARRAY_EXTEND(allocations->blocks, index + 1) ? map_insert(&allocations->live, key) : NULL;

    if (!answer_check(answer, live))
        return;
    struct block *block = &allocations->blocks.items[index];

    *live = index;
    *block = (struct block){item->site, item->thread, item->start_ns, allocated_bytes(item),
                            .is_selected = item->is_selected};
    snprintf(block->address, sizeof block->address, "%s", address);
    if (!answer->topic->write_row && item_text(item, "stack"))
        block->stack = keep_stack(answer, item_text(item, "stack"));
    if (answer->topic->write_row && item->site->is_selected && item->thread->is_selected &&
        item->start_ns < answer->walk.to_ns)
        block->level = level_of(answer, item);
    change_level(answer, block, item->start_ns, true);
}

/* An address that is allocated twice has been freed in between. */
static void follow_block(struct answer *answer, const struct item *item)
{
    struct allocations *allocations = answer->state;
    const char *address = item_text(item, "address");

    if (!address)
        return;
    uint64_t key =
        hash_add_text(hash_add(item->site->name_hash, item->thread->source->subprocess), address);
    const uint64_t *live = map_find(&allocations->live, key);

    if (item->start_ns >= answer->walk.from_ns)
        reach_window(allocations);
    if (live) {
        change_level(answer, &allocations->blocks.items[*live], item->start_ns, false);
        allocations->blocks.items[*live].site = NULL;
        answer_check(answer, ARRAY_PUSH(allocations->vacancies, *live));
        map_remove(&allocations->live, key);
    }
    if (allocated_bytes(item) >= 0)
        add_block(answer, item, key, address);
}

static bool is_leak(const struct block *block)
{
    return block->site && block->is_selected;
}

static void free_allocations(struct allocations *allocations)
{
    string_table_free(&allocations->stacks);
    ARRAY_FREE(allocations->blocks);
    ARRAY_FREE(allocations->vacancies);
    ARRAY_FREE(allocations->levels);
    map_free(&allocations->live);
    map_free(&allocations->level_numbers);
}

static void end_pools(struct answer *answer)
{
    struct allocations *allocations = answer->state;

    reach_window(allocations);
    for (size_t i = 0; i < allocations->levels.count; i++)
        add_to(&allocations->levels.items[i].pool->usage_bytes, allocations->levels.items[i].bytes);
    for (size_t i = 0; i < allocations->blocks.count; i++) {
        const struct block *block = &allocations->blocks.items[i];

        if (is_leak(block) && block->level) {
            struct pool_row *pool = allocations->levels.items[block->level - 1].pool;

            pool->leaks++;
            add_to(&pool->leaked_bytes, block->bytes);
        }
    }
    free_allocations(allocations);
}

static void write_pool(struct answer *answer, const struct group_row *row)
{
    const struct pool_row *pool = (const struct pool_row *)row;

    answer_write(answer, row,
                 CELLS(text_cell(row->name), INTEGER_CELL(pool->allocations),
                       INTEGER_CELL(pool->frees), INTEGER_CELL(pool->allocated_bytes),
                       INTEGER_CELL(pool->usage_bytes), INTEGER_CELL(pool->peak_bytes),
                       INTEGER_CELL(pool->leaks), INTEGER_CELL(pool->leaked_bytes)));
}

static int compare_blocks(const void *left, const void *right)
{
    const struct block *a = left, *b = right;

    return COMPARE(a->time_ns, b->time_ns) ?: strcmp(a->address, b->address);
}

static void list_leaks(struct answer *answer)
{
    struct allocations *allocations = answer->state;

    if (allocations->blocks.count)
        qsort(allocations->blocks.items, allocations->blocks.count,
              sizeof *allocations->blocks.items, compare_blocks);
    for (size_t i = 0; i < allocations->blocks.count; i++) {
        const struct block *block = &allocations->blocks.items[i];

        if (is_leak(block))
            answer_list(answer, block->thread,
                        CELLS(MOMENT_CELL(block->time_ns), text_cell(block->site->name),
                              text_cell(block->address), INTEGER_CELL(block->bytes),
                              text_cell(block->stack)));
    }
    free_allocations(allocations);
}

static void list_memory_event(struct answer *answer, const struct item *item)
{
    bool is_allocation = allocated_bytes(item) >= 0;

    answer_list(
        answer, item->thread,
        CELLS(MOMENT_CELL(item->start_ns), text_cell(item->site->name),
              text_cell(is_allocation ? "allocated" : "freed"),
              text_cell(item_text(item, "address")),
              known_cell(item_integer(item, is_allocation ? "allocated" : "freed", UNKNOWN)),
              text_cell(item_text(item, "stack"))));
}

const struct topic memory_topics[] = {
    {"memory", "each pool's usage, peak and leaks",
     "name allocations frees allocated_bytes usage_bytes peak_bytes leaks leaked_bytes", NULL,
     ROLE_MEMORY, .sees_unselected = true, .visit = follow_block,
     .row_size = sizeof(struct pool_row), .write_row = write_pool,
     .state_size = sizeof(struct allocations), .end_rank = end_pools},
    {"memory-events", "each allocation and release", "time_ns name event address bytes stack", NULL,
     ROLE_MEMORY, .visit = list_memory_event},
    {"leaks", "each allocation that is never freed", "time_ns name address bytes stack", NULL,
     ROLE_MEMORY, .sees_unselected = true, .visit = follow_block,
     .state_size = sizeof(struct allocations), .end_rank = list_leaks},
    {0}};
