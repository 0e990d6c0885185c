#include "analysis/waits/costs.h"

#include <math.h>
#include <string.h>

struct cost_gathering {
    struct mail *mail;
    struct costs totals;
};

struct costs costs_for(int64_t waiting_ns)
{
    double units_per_ns = 0x1p61;

    for (; waiting_ns; waiting_ns /= 2)
        units_per_ns /= 2;
    return (struct costs){.units_per_ns = units_per_ns};
}

static int64_t rounded_ns(const struct costs *costs, cost_units cost)
{
    return llround(MIN((double)cost / costs->units_per_ns, 0x1.fffffffffffffp62));
}

struct cost *costs_find_or_add(struct costs *costs, int32_t rank, uint32_t region)
{
    uint64_t *number = map_insert(&costs->numbers, (uint64_t)rank << 32 | region);

    if (!number ||
        (!*number && !ARRAY_PUSH(costs->all, (struct cost){.rank = rank, .region = region})))
        return NULL;
    *number = *number ?: costs->all.count;
    return &costs->all.items[*number - 1];
}

static void take_cost(void *context, const struct letter *letter)
{
    struct cost_gathering *gathering = context;
    const struct cost *cost = letter->data;
    struct cost *total = costs_find_or_add(&gathering->totals, cost->rank, cost->region);

    if (!mail_check(gathering->mail, total))
        return;
    total->caused += cost->caused;
    total->knock_on += cost->knock_on;
    total->same_work += cost->same_work;
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;

    return COMPARE(b->caused_wait_ns, a->caused_wait_ns)
               ?: COMPARE(a->rank_index, b->rank_index)
               ?: strcmp(a->region, b->region) ?: COMPARE(b->knock_on_ns, a->knock_on_ns);
}

static bool list_causes(const struct costs *totals, const struct regions *shared,
                        struct blame *blame)
{
    cost_units by_transfer = 0, by_io = 0, by_same_work = 0;

    for (size_t i = 0; i < totals->all.count; i++) {
        const struct cost *cost = &totals->all.items[i];
        struct cause cause = {(uint32_t)blame_index_of(blame, cost->rank),
                              region_name(shared, cost->region), rounded_ns(totals, cost->caused),
                              rounded_ns(totals, cost->knock_on)};

        if (!ARRAY_PUSH(blame->causes, cause))
            return false;
        blame->ranks[cause.rank_index].caused_wait_ns += cause.caused_wait_ns;
        if (shared->kinds.items[cost->region] == REGION_WORK)
            by_same_work += cost->same_work;
        else if (region_is_io(shared->kinds.items[cost->region]))
            by_io += cost->caused;
        else
            by_transfer += cost->caused;
    }
    if (blame->causes.count)
        qsort(blame->causes.items, blame->causes.count, sizeof(struct cause), compare_causes);
    blame->caused_by_transfer_ns = rounded_ns(totals, by_transfer);
    blame->caused_by_io_ns = rounded_ns(totals, by_io);
    blame->caused_by_same_work_ns = rounded_ns(totals, by_same_work);
    return true;
}

bool costs_gather(const struct costs *costs, struct mail *mail, const struct regions *shared,
                  struct blame *blame)
{
    struct cost_gathering gathering = {mail, {.units_per_ns = costs->units_per_ns}};

    for (size_t i = 0; i < costs->all.count; i++)
        mail_send(mail, 0, 0, &costs->all.items[i], sizeof(struct cost));
    mail_deliver(mail, (letter_handler *[]){take_cost}, &gathering);
    mail_check(mail, list_causes(&gathering.totals, shared, blame));
    costs_free(&gathering.totals);
    return mail_all_are_well(mail);
}

void costs_free(struct costs *costs)
{
    ARRAY_FREE(costs->all);
    map_free(&costs->numbers);
}
