/* Topics about allocations. A block belongs to the thread that allocated it, whichever frees it. */
#include "base/hash.h"
#include "query/topics.h"
#include "query/torch_arguments.h"

#include <string.h>

#define NO_MEMORY                                                                           \
    "the trace has no allocations; a program reports them with rankweave_allocated(), and " \
    "PyTorch's profiler does with profile_memory=True"
#define NO_LEAKS \
    "every allocation in the trace is freed, if it has any; 'rankweave query memory' counts them"

/* An event of ours or of PyTorch's. */
struct memory_event {
    const char *pool;
    const char *address; /* or NULL */
    bool is_allocation, is_selected;
    int64_t bytes; /* or UNKNOWN */
    /* What PyTorch holds afterwards, with all from before the trace; or UNKNOWN. */
    int64_t total_bytes, reserved_bytes;
    char address_text[ADDRESS_TEXT_SIZE];
};

struct pool_row {
    struct group_row row;
    int64_t allocations, frees, allocated_bytes, usage_bytes, peak_bytes, leaks, leaked_bytes;
    int64_t peak_reserved_bytes;
};

/* What one process holds of one pool; or one thread, if those are kept apart. */
struct level {
    struct item item; /* that gives it its place, and has no event */
    const char *pool;
    int64_t bytes;
    bool has_changed; /* within the time window */
};

struct block {
    const char *pool; /* NULL once it is freed */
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
    struct map level_numbers; /* by a hash of process, pool and thread */
    struct map shares;        /* what a level has added to the usage of a row, by a hash of both */
};

static void read_torch_event(struct answer *answer, const struct item *item,
                             struct memory_event *event)
{
    int64_t change = MAX(item_integer(item, "Bytes", 0), -INT64_MAX),
            address = item_integer(item, "Addr", 0);
    char device[DEVICE_NAME_SIZE];

    torch_device_name(item, device);
    event->pool = answer_keep(answer, device);
    event->address = address ? address_text((uint64_t)address, event->address_text) : NULL;
    event->is_allocation = change > 0;
    event->bytes = llabs(change);
    event->total_bytes = item_integer(item, "Total Allocated", UNKNOWN);
    event->reserved_bytes = item_integer(item, "Total Reserved", UNKNOWN);
}

static void read_event(struct answer *answer, const struct item *item, struct memory_event *event)
{
    if (item->site->kind == KIND_MEMORY) {
        int64_t allocated = item_integer(item, "allocated", UNKNOWN);

        *event =
            (struct memory_event){item->site->name,
                                  item_text(item, "address"),
                                  allocated >= 0,
                                  item->is_selected,
                                  allocated >= 0 ? allocated : item_integer(item, "freed", UNKNOWN),
                                  UNKNOWN,
                                  UNKNOWN,
                                  ""};
    } else {
        read_torch_event(answer, item, event);
        event->is_selected =
            walk_selects_as(&answer->walk, item, event->pool, item->site->category);
    }
}

/* 0 if no row counts it. What is held when the time window opens counts too. */
static size_t level_of(struct answer *answer, const struct item *item, const char *pool)
{
    struct allocations *allocations = answer->state;
    struct level level = {*item, pool, 0, false};

    level.item.event = NULL;
    level.item.is_in_range = item->thread->is_selected && item->start_ns < answer->walk.to_ns;
    if (!answer->topic->write_row ||
        !walk_selects_as(&answer->walk, &level.item, pool, item->site->category))
        return 0;
    uint64_t owner = answer->groups.grouping & BY_THREAD ? item->thread->hash : 0;
    uint64_t *number =
        map_insert(&allocations->level_numbers,
                   hash_add_text(hash_add(owner, item->thread->source->subprocess), pool));

    if (number && !*number && ARRAY_PUSH(allocations->levels, level))
        *number = allocations->levels.count;
    return answer_check(answer, number && *number) ? *number : 0;
}

static struct pool_row *row_at(struct answer *answer, struct level *level, int64_t time_ns)
{
    level->item.start_ns = time_ns;
    struct pool_row *pool = answer_row(answer, &level->item, hash_add_text(0, level->pool), NULL);

    if (pool) {
        pool->row.name = level->pool;
        pool->row.category = "";
    }
    return pool;
}

static void note_usage(struct answer *answer, struct pool_row *pool, const struct level *level)
{
    struct allocations *allocations = answer->state;
    uint64_t *share =
        map_insert(&allocations->shares, hash_add(hash_add(0, (uintptr_t)pool),
                                                  (uint64_t)(level - allocations->levels.items)));

    if (!answer_check(answer, share))
        return;
    add_to(&pool->usage_bytes, level->bytes - (int64_t)*share);
    *share = (uint64_t)level->bytes;
    pool->peak_bytes = MAX(pool->peak_bytes, level->bytes);
}

/* PyTorch's totals are those of the process, and so say nothing of one thread. */
static bool counts_whole_process(const struct answer *answer)
{
    return !(answer->groups.grouping & BY_THREAD) && !answer->walk.filter->threads.count;
}

/* `bytes` is the size of the block, which is 0 for one that the trace does not allocate. */
static void change_level(struct answer *answer, size_t number, int64_t time_ns, int64_t bytes,
                         const struct memory_event *event)
{
    if (!number || time_ns >= answer->walk.to_ns)
        return;
    struct level *level = &((struct allocations *)answer->state)->levels.items[number - 1];
    int64_t before = level->bytes;

    add_to(&level->bytes, event->is_allocation ? bytes : -bytes);
    if (event->total_bytes >= 0 && counts_whole_process(answer)) {
        before = level->bytes = event->total_bytes;
        add_to(&before, event->is_allocation ? -event->bytes : event->bytes);
    }
    level->bytes = MAX(level->bytes, 0);
    struct pool_row *pool = time_ns >= answer->walk.from_ns ? row_at(answer, level, time_ns) : NULL;

    if (!pool)
        return;
    level->has_changed = true;
    note_usage(answer, pool, level);
    pool->peak_bytes = MAX(pool->peak_bytes, before);
    pool->peak_reserved_bytes = MAX(pool->peak_reserved_bytes, event->reserved_bytes);
    pool->allocations += event->is_allocation;
    pool->frees += !event->is_allocation;
    add_to(&pool->allocated_bytes, event->is_allocation ? bytes : 0);
}

static void add_block(struct answer *answer, const struct item *item, uint64_t key,
                      const struct memory_event *event)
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
    *block = (struct block){event->pool,
                            item->thread,
                            item->start_ns,
                            event->bytes,
                            level_of(answer, item, event->pool),
                            .is_selected = event->is_selected};
    snprintf(block->address, sizeof block->address, "%s", event->address);
    if (!answer->topic->write_row)
        block->stack = answer_keep(answer, item_text(item, "stack"));
    change_level(answer, block->level, item->start_ns, block->bytes, event);
}

/* An address that is allocated twice has been freed in between. */
static void follow_block(struct answer *answer, const struct item *item)
{
    static const struct memory_event unseen_release = {.total_bytes = UNKNOWN};
    struct allocations *allocations = answer->state;
    bool is_of_torch = item->site->kind != KIND_MEMORY;
    struct memory_event event;

    read_event(answer, item, &event);
    if (!event.address) {
        /* PyTorch's first releases with these events gave no addresses. */
        if (is_of_torch && event.bytes)
            change_level(answer, level_of(answer, item, event.pool), item->start_ns, event.bytes,
                         &event);
        return;
    }
    uint64_t key =
        hash_add_text(hash_add_text(item->thread->source->subprocess, event.pool), event.address);
    const uint64_t *live = map_find(&allocations->live, key);

    if (live) {
        struct block *block = &allocations->blocks.items[*live];

        change_level(answer, block->level, item->start_ns, block->bytes,
                     event.is_allocation ? &unseen_release : &event);
        block->pool = NULL;
        answer_check(answer, ARRAY_PUSH(allocations->vacancies, *live));
        map_remove(&allocations->live, key);
    } else if (is_of_torch && !event.is_allocation) {
        change_level(answer, level_of(answer, item, event.pool), item->start_ns, 0, &event);
    }
    if (event.is_allocation)
        add_block(answer, item, key, &event);
}

static bool is_leak(const struct block *block)
{
    return block->pool && block->is_selected;
}

static void free_allocations(struct allocations *allocations)
{
    ARRAY_FREE(allocations->blocks);
    ARRAY_FREE(allocations->vacancies);
    ARRAY_FREE(allocations->levels);
    map_free(&allocations->live);
    map_free(&allocations->level_numbers);
    map_free(&allocations->shares);
}

static void end_pools(struct answer *answer)
{
    struct allocations *allocations = answer->state;

    for (size_t i = 0; i < allocations->levels.count; i++) {
        struct level *level = &allocations->levels.items[i];
        struct pool_row *pool =
            level->has_changed ? NULL : row_at(answer, level, answer->walk.from_ns);

        if (pool)
            note_usage(answer, pool, level);
    }
    for (size_t i = 0; i < allocations->blocks.count; i++) {
        const struct block *block = &allocations->blocks.items[i];
        struct pool_row *pool =
            is_leak(block) && block->level
                ? row_at(answer, &allocations->levels.items[block->level - 1], block->time_ns)
                : NULL;

        if (pool) {
            pool->leaks++;
            add_to(&pool->leaked_bytes, block->bytes);
        }
    }
    free_allocations(allocations);
}

static void write_pool(struct answer *answer, const struct group_row *row)
{
    const struct pool_row *pool = (const struct pool_row *)row;

    answer_write(
        answer, row,
        CELLS(text_cell(row->name), INTEGER_CELL(pool->allocations), INTEGER_CELL(pool->frees),
              INTEGER_CELL(pool->allocated_bytes), INTEGER_CELL(pool->usage_bytes),
              INTEGER_CELL(pool->peak_bytes), INTEGER_CELL(pool->leaks),
              INTEGER_CELL(pool->leaked_bytes),
              cell_if(pool->peak_reserved_bytes, INTEGER_CELL(pool->peak_reserved_bytes))));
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
                        CELLS(MOMENT_CELL(block->time_ns), text_cell(block->pool),
                              text_cell(block->address), INTEGER_CELL(block->bytes),
                              text_cell(block->stack)));
    }
    free_allocations(allocations);
}

static void list_memory_event(struct answer *answer, const struct item *item)
{
    struct memory_event event;

    read_event(answer, item, &event);
    if (event.is_selected)
        answer_list(answer, item->thread,
                    CELLS(MOMENT_CELL(item->start_ns), text_cell(event.pool),
                          text_cell(event.is_allocation ? "allocated" : "freed"),
                          text_cell(event.address), known_cell(event.bytes),
                          text_cell(item_text(item, "stack"))));
}

const struct topic memory_topics[] = {
    {"memory", "each pool's usage, peak and leaks",
     "name allocations frees allocated_bytes usage_bytes peak_bytes leaks leaked_bytes "
     "peak_reserved_bytes",
     NULL, ROLE_MEMORY, .sees_unselected = true, .visit = follow_block,
     .row_size = sizeof(struct pool_row), .write_row = write_pool,
     .state_size = sizeof(struct allocations), .end_rank = end_pools, .when_absent = NO_MEMORY},
    {"memory-events", "each allocation and release", "time_ns name event address bytes stack", NULL,
     ROLE_MEMORY, .sees_unselected = true, .visit = list_memory_event, .when_absent = NO_MEMORY},
    {"leaks", "each allocation that is never freed", "time_ns name address bytes stack", NULL,
     ROLE_MEMORY, .sees_unselected = true, .visit = follow_block,
     .state_size = sizeof(struct allocations), .end_rank = list_leaks, .when_absent = NO_LEAKS},
    {0}};
