#include "analysis/timelines/blame.h"

#include "trace/json_text/whole_run.h"

#include "base/binary_search.h"
#include "spool/format/file_format.h"

#include <string.h>

/* Followed by the history if it has one, and then by the affinity. */
struct identity_letter {
    struct rank_identity identity;
    struct losses losses;
    bool has_history, has_affinity;
};

struct identity_delivery {
    struct blame *blame;
    struct mail *mail;
};

/* Polls are too quick to be timed, and a few of them cannot hide a wait. */
static int64_t hidden_time_ns(const struct details *facts)
{
    enum {
        FEW_POLLS = 20
    };
    bool is_timed = details_integer(facts, TIMES_OFF_CPU_FACT, 0) &&
                    details_integer(facts, HIDDEN_POLLS_FACT, 0) <= FEW_POLLS;

    return !details_integer(facts, "hides_calls", 0) ? 0
           : is_timed ? details_integer(facts, HIDDEN_CALL_NS_FACT, 0)
                      : INT64_MAX;
}

/* Damage can give a fact any value, and sums must not overflow. */
static int64_t count_in(const struct details *facts, const char *key, int64_t otherwise)
{
    int64_t count = details_integer(facts, key, otherwise);

    return count < 0 ? otherwise : MIN(count, INT64_MAX / 4);
}

static struct kernel_counts kernel_counts_in(const struct details *facts)
{
    return (struct kernel_counts){
        count_in(facts, "running_ns", 0), count_in(facts, "blocked_ns", 0),
        count_in(facts, SYSTEM_NS_FACT, 0), count_in(facts, MOVED_BYTES_FACT, UNKNOWN),
        count_in(facts, STORED_BYTES_FACT, 0)};
}

static void send_identity(struct mail *mail, const struct run_rank *rank)
{
    const struct details *facts = details_in(&rank->process->facts);
    struct rank_identity identity = {
        .rank = rank->process->rank,
        .label = rank->label,
        .hidden_ns = hidden_time_ns(facts),
        .records_io = details_integer(facts, RECORDS_IO_FACT, 0),
        .knows_few_calls = details_integer(facts, FEW_CALLS_FACT, 0),
        .has_finished = rank->process->finished,
        .kernel = kernel_counts_in(facts),
        .cpu = {NULL, count_in(facts, "core", UNKNOWN), count_in(facts, "running_ns", UNKNOWN),
                count_in(facts, "preempted_ns", UNKNOWN), count_in(facts, "blocked_ns", UNKNOWN)},
        .threads = thread_use_of(rank->process),
        .times_starving = details_integer(facts, TIMES_OFF_CPU_FACT, 0) ||
                          details_integer(facts, "preempted_ns", UNKNOWN) != UNKNOWN};

    memcpy(identity.label_text, rank->label_text, sizeof identity.label_text);
    memcpy(identity.host, rank->process->host, sizeof identity.host);

    const char *affinity = details_text(facts, "affinity");
    json_t *whole_run = whole_run_of(rank->process);
    struct {
        struct identity_letter head;
        struct call_history history;
    } letter = {
        {identity, losses_of_final_rank(rank->process), json_is_object(whole_run), affinity},
        whole_run_history(whole_run)};
    mail_check(mail, whole_run);
    mail_send_joined(mail, 0, 0, &letter,
                     letter.head.has_history ? sizeof letter : sizeof letter.head, affinity,
                     affinity ? strlen(affinity) + 1 : 0);
    json_decref(whole_run);
}

static void take_identity(void *context, const struct letter *letter)
{
    const struct identity_delivery *delivery = context;
    const struct identity_letter *sent = letter->data;
    const struct call_history *history = (const struct call_history *)(sent + 1);
    const char *affinity = (const char *)(history + sent->has_history);
    struct blame *blame = delivery->blame;
    struct rank_identity *identity = &blame->identities[blame->rank_count++];

    *identity = sent->identity;
    identity->history = sent->has_history ? malloc(sizeof *history) : NULL;
    if (sent->has_history && mail_check(delivery->mail, identity->history))
        *identity->history = *history;
    if (sent->has_affinity) {
        identity->cpu.affinity = string_table_intern(&blame->texts, affinity);
        mail_check(delivery->mail, identity->cpu.affinity);
    }
    losses_add(&blame->losses, &sent->losses);
    blame->times_starving |= blame->is_of_mpi && identity->times_starving;
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(((const struct rank_identity *)a)->rank,
                   ((const struct rank_identity *)b)->rank);
}

bool blame_start(struct blame *blame, struct mail *mail, const struct run *run)
{
    static letter_handler *const handlers[] = {take_identity};
    struct identity_delivery delivery = {blame, mail};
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
            mail_deliver(mail, handlers, &delivery);
    }
    mail_deliver_all(mail, handlers, &delivery);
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

struct period blame_period(const struct blame *blame)
{
    return left_out_restore(&blame->left_out,
                            (struct period){blame->start_ns, blame->start_ns + blame->elapsed_ns});
}

void account_add(struct rank_account *total, const struct rank_account *part)
{
    total->compute_ns += part->compute_ns;
    total->transfer_ns += part->transfer_ns;
    total->wait_ns += part->wait_ns;
    total->io_ns += part->io_ns;
    total->unmatched_ns += part->unmatched_ns;
    total->caused_wait_ns += part->caused_wait_ns;
    total->starved_ns += part->starved_ns;
    total->starved_transfer_ns += part->starved_transfer_ns;
}

struct rank_account blame_total(const struct blame *blame)
{
    struct rank_account total = {0};

    for (size_t i = 0; i < blame->rank_count; i++)
        account_add(&total, &blame->ranks[i]);
    return total;
}

double blame_judged_share(const struct blame *blame)
{
    double elapsed_ns = (double)blame->elapsed_ns;

    return blame->unjudged_ns ? elapsed_ns / (elapsed_ns + (double)blame->unjudged_ns) : 1;
}

void blame_free(struct blame *blame)
{
    ARRAY_FREE(blame->causes);
    ARRAY_FREE(blame->left_out.periods);
    for (size_t i = 0; i < blame->rank_count; i++)
        free(blame->identities[i].history);
    string_table_free(&blame->texts);
    free(blame->identities);
    free(blame->ranks);
    free(blame->heat_ns);
    *blame = (struct blame){0};
}
