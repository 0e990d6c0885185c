#include "analysis/blame.h"

#include "base/binary_search.h"

#include <string.h>

static void send_identity(struct mail *mail, const struct run_rank *rank)
{
    struct rank_identity identity = {.rank = rank->process->rank,
                                     .label = rank->label,
                                     .has_dropped_events = rank->process->outcome.dropped};

    memcpy(identity.label_text, rank->label_text, sizeof identity.label_text);
    memcpy(identity.host, rank->process->host, sizeof identity.host);
    mail_send(mail, 0, 0, &identity, sizeof identity);
}

static void take_identity(void *context, const struct letter *letter)
{
    struct blame *blame = context;

    blame->identities[blame->rank_count++] = *(const struct rank_identity *)letter->data;
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(((const struct rank_identity *)a)->rank,
                   ((const struct rank_identity *)b)->rank);
}

bool blame_start(struct blame *blame, struct mail *mail, const struct run *run)
{
    static letter_handler *const handlers[] = {take_identity};
    int64_t count = (int64_t)run->ranks.count;

    blame->world_size = run->world_size;
    if (!mail_sum(mail, &count, 1))
        return false;
    if (mail->team->member == 0) {
        blame->identities = calloc((size_t)count + 1, sizeof *blame->identities);
        blame->ranks = calloc((size_t)count + 1, sizeof *blame->ranks);
        blame->heat_ns = calloc((size_t)count * HEAT_COLUMNS + 1, sizeof *blame->heat_ns);
        mail_check(mail, blame->identities && blame->ranks && blame->heat_ns);
    }
    for (size_t i = 0; i < run->ranks.count; i++) {
        send_identity(mail, &run->ranks.items[i]);
        if ((i + 1) % RANKS_PER_DELIVERY == 0)
            mail_deliver(mail, handlers, blame);
    }
    mail_deliver_all(mail, handlers, blame);
    if (blame->identities)
        qsort(blame->identities, blame->rank_count, sizeof *blame->identities, compare_ranks);
    return mail_all_are_well(mail);
}

static bool is_lower_rank(const void *identities, size_t index, int64_t rank)
{
    return ((const struct rank_identity *)identities)[index].rank < rank;
}

size_t blame_index_of(const struct blame *blame, int32_t rank)
{
    return lower_bound(blame->identities, 0, blame->rank_count, rank, is_lower_rank);
}

double blame_judged_share(const struct blame *blame)
{
    double elapsed_ns = (double)blame->elapsed_ns;

    return blame->unjudged_ns ? elapsed_ns / (elapsed_ns + (double)blame->unjudged_ns) : 1;
}

void blame_free(struct blame *blame)
{
    ARRAY_FREE(blame->causes);
    free(blame->identities);
    free(blame->ranks);
    free(blame->heat_ns);
    *blame = (struct blame){0};
}
