#include "analysis/parties.h"

#include <string.h>

/* Shares of a party's excess: a region with less gets no finding, and one with more stands for all.
 */
#define NOTABLE_REGION 0.15
#define WHOLE_REGION 0.95
/* A delay that comes once and is shorter than this may be the machine's. */
#define LONGEST_HICCUP_NS 5e8

static bool is_alongside(const struct party *party, const struct rank_case *suspect)
{
    struct period a = party->regions->period, b = suspect->regions->period;

    return party->replica == suspect->replica &&
           party->regions->region == suspect->regions->region &&
           MIN(a.to_ns, b.to_ns) - MAX(a.from_ns, b.from_ns) >=
               MIN(a.to_ns - a.from_ns, b.to_ns - b.from_ns) / 2;
}

static void add_region(struct party *party, const struct excess *excess)
{
    size_t i = 0;

    while (i < party->region_count && party->regions[i].region != excess->region)
        i++;
    if (i == EXCESS_REGIONS || excess->excess_ns <= 0)
        return;
    struct excess *sum = &party->regions[i];

    if (i == party->region_count)
        party->regions[party->region_count++] = (struct excess){excess->region, 0, excess->period};
    sum->excess_ns += excess->excess_ns;
    sum->period = (struct period){MIN(sum->period.from_ns, excess->period.from_ns),
                                  MAX(sum->period.to_ns, excess->period.to_ns)};
}

static void join(struct party *party, const struct rank_case *suspect)
{
    if (party->excess_ns <= 0)
        *party = (struct party){.replica = suspect->replica, .slowdown = suspect->slowdown};
    party->excess_ns += suspect->excess_ns;
    party->recurs |= suspect->recurs;
    party->is_in_steady_loop |= suspect->is_in_steady_loop;
    for (int i = 0; i < EXCESS_REGIONS; i++)
        add_region(party, &suspect->regions[i]);
}

static void keep_notable_regions(struct party *party)
{
    size_t kept = 1;

    for (size_t i = 1; i < party->region_count; i++)
        if (party->regions[i].excess_ns >= NOTABLE_REGION * party->excess_ns)
            party->regions[kept++] = party->regions[i];
    party->region_count = kept;
}

/* If most ranks take turns at being slow in a region, then it is the straggler that changes. */
static bool is_everyones_fault(const struct rank_case *cases, size_t rank_count,
                               const struct rank_case *suspect)
{
    size_t alike = 0, all = 0;

    for (size_t i = 0; i < rank_count; i++) {
        bool is_fellow = cases[i].totals.work_ns && cases[i].replica == suspect->replica;

        all += is_fellow;
        alike += is_fellow && cases[i].excess_ns > suspect->excess_ns / 4 &&
                 cases[i].regions->region == suspect->regions->region;
    }
    return alike > 2 && 2 * alike > all;
}

/* The suspect with the largest excess that has no party yet, or NULL. */
static const struct rank_case *largest_left(const struct parties *parties,
                                            const struct rank_case *cases, size_t rank_count)
{
    const struct rank_case *largest = NULL;

    for (size_t i = 0; i < rank_count; i++)
        if (parties->of_rank[i] == NO_PARTY &&
            cases[i].excess_ns > (largest ? largest->excess_ns : 0))
            largest = &cases[i];
    return largest;
}

static void let_off(struct parties *parties, size_t rank_count, size_t party)
{
    parties->count--;
    memmove(&parties->all[party], &parties->all[party + 1],
            (parties->count - party) * sizeof *parties->all);
    for (size_t i = 0; i < rank_count; i++) {
        uint8_t *own = &parties->of_rank[i];

        *own = *own == party      ? NO_PARTY
               : *own == NO_PARTY ? *own
                                  : (uint8_t)(*own - (*own > party));
    }
}

/* The last party that there is room for takes all who are left. */
void parties_form(struct parties *parties, const struct rank_case *cases, size_t rank_count,
                  bool may_be_most)
{
    bool is_changing[PARTY_LIMIT];

    memset(parties->of_rank, NO_PARTY, rank_count);
    parties->count = 0;
    for (const struct rank_case *leader;
         parties->count < PARTY_LIMIT && (leader = largest_left(parties, cases, rank_count));) {
        uint8_t number = (uint8_t)parties->count++;
        struct party *party = &parties->all[number], first = {0};

        join(&first, leader);
        *party = first;
        parties->of_rank[leader - cases] = number;
        for (size_t i = 0; i < rank_count; i++)
            if (parties->of_rank[i] == NO_PARTY && cases[i].excess_ns > 0 &&
                (parties->count == PARTY_LIMIT || is_alongside(&first, &cases[i]))) {
                parties->of_rank[i] = number;
                join(party, &cases[i]);
            }
        keep_notable_regions(party);
        is_changing[number] = !may_be_most && is_everyones_fault(cases, rank_count, leader);
    }
    for (size_t party = parties->count; party--;)
        if (is_changing[party])
            let_off(parties, rank_count, party);
}

static struct period mended_period(const struct parties *parties, const struct change *change)
{
    struct period all = {INT64_MAX, INT64_MIN};

    for (uint32_t number = 0; number < parties->count; number++)
        for (size_t i = 0; i < parties->all[number].region_count; i++) {
            const struct excess *excess = &parties->all[number].regions[i];

            if (change_mends(change, number, excess->region))
                all = (struct period){MIN(all.from_ns, excess->period.from_ns),
                                      MAX(all.to_ns, excess->period.to_ns)};
        }
    return all;
}

/* Sets `index` to that of an equal change, or else adds it. */
static bool plan(const struct parties *parties, struct changes *changes, struct change change,
                 size_t *index)
{
    change.mended = mended_period(parties, &change);
    for (*index = 0; *index < changes->all.count; ++*index)
        if (memcmp(&changes->all.items[*index], &change, sizeof change) == 0)
            return true;
    return ARRAY_PUSH(changes->all, change);
}

/* With NO_REGION, it is for all of the party's regions. */
static bool plan_remedy(const struct parties *parties, struct changes *changes,
                        const struct party_standard *standard, uint32_t party, uint32_t region,
                        struct remedy *remedy)
{
    struct change alone = changes->all.items[standard->all_mended], spared = alone;

    if (region == NO_REGION) {
        alone.parties = 1U << party;
        spared.parties &= ~alone.parties;
    } else {
        alone.parties = 0;
        alone.excepted_party = spared.excepted_party = party;
        alone.excepted_region = spared.excepted_region = region;
    }
    remedy->spared = SIZE_MAX;
    return plan(parties, changes, alone, &remedy->alone) &&
           (parties->count == 1 || plan(parties, changes, spared, &remedy->spared));
}

bool parties_plan(struct parties *parties, struct changes *changes, const struct rank_case *cases,
                  size_t rank_count, struct party_standard *standard)
{
    struct change all = {.kind = CHANGE_MEND,
                         .is_apart = standard->replica_count > 1,
                         .parties = (1U << parties->count) - 1,
                         .excepted_party = NO_PARTY,
                         .excepted_region = NO_REGION};
    bool has_memory = !parties->count || plan(parties, changes, all, &standard->all_mended);

    changes->members.count = 0;
    for (size_t i = 0; has_memory && i < rank_count; i++)
        has_memory =
            parties->of_rank[i] == NO_PARTY ||
            ARRAY_PUSH(changes->members, (struct party_member){cases[i].rank, parties->of_rank[i]});
    for (uint32_t number = 0; has_memory && number < parties->count; number++) {
        struct party *party = &parties->all[number];

        has_memory = plan_remedy(parties, changes, standard, number, NO_REGION, &party->remedy);
        for (size_t i = 0; has_memory && i < party->region_count; i++) {
            bool is_whole = party->regions[i].excess_ns >= WHOLE_REGION * party->excess_ns;

            has_memory = plan_remedy(parties, changes, standard, number,
                                     is_whole ? NO_REGION : party->regions[i].region,
                                     &party->region_remedies[i]);
        }
    }
    return has_memory;
}

static double length_ns(const struct party_standard *standard, size_t change, uint32_t replica)
{
    return standard->lengths_ns[change * standard->replica_count + replica];
}

/* Parties that are slow at the same time hide each other, so that neither saves anything alone. */
static void read_off(struct remedy *remedy, const struct party_standard *standard, uint32_t replica)
{
    double alone_ns = length_ns(standard, standard->unchanged, replica) -
                      length_ns(standard, remedy->alone, replica);
    double last_ns = remedy->spared == SIZE_MAX
                         ? 0
                         : length_ns(standard, remedy->spared, replica) -
                               length_ns(standard, standard->all_mended, replica);

    remedy->needs_others = last_ns > 1.25 * alone_ns;
    remedy->saving_ns = MAX(remedy->needs_others ? last_ns : alone_ns, 0);
}

/* Work can be removed even where nobody waited for it, but then it held nobody up. */
static bool is_costly(const struct party *party, const struct party_standard *standard)
{
    double saving_ns = party->remedy.saving_ns;
    double least = party->recurs || saving_ns > LONGEST_HICCUP_NS ? LEAST_SAVING : NOTABLE_SAVING;

    return (saving_ns >= least * length_ns(standard, standard->unchanged, party->replica) ||
            (party->is_in_steady_loop && saving_ns >= NOTABLE_SAVING * standard->steady_ns)) &&
           (party->slowdown > 0 || standard->waiting_ns >= saving_ns / 2);
}

bool parties_judge(struct parties *parties, size_t rank_count,
                   const struct party_standard *standard)
{
    size_t count = parties->count;

    for (size_t number = count; number--;) {
        struct party *party = &parties->all[number];

        read_off(&party->remedy, standard, party->replica);
        for (size_t i = 0; i < party->region_count; i++)
            read_off(&party->region_remedies[i], standard, party->replica);
        if (!is_costly(party, standard))
            let_off(parties, rank_count, number);
    }
    return parties->count < count;
}
