#include "analysis/verdict.h"

#include "analysis/suspects.h"
#include "base/compiler.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/wording.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>
#include <string.h>

enum {
    TEXT_SIZE = 1024,
    NAMES_LISTED = 3
};

/* Shares of all ranks' time. */
#define NOTABLE_WAITING 0.10
#define NOTABLE_TRANSFER 0.25

struct verdict {
    const char *kind;
    const char *region;
    double share, saving; /* negative if there is none */
    char text[TEXT_SIZE];
};

static double ratio(int64_t part, double whole)
{
    return whole > 0 ? MIN((double)part / whole, 1) : 0;
}

/* Where these ranks, or with NULL all, cause the most waiting. */
static const char *costliest_region(const struct blame *blame, const bool *has)
{
    struct map totals = {0};
    const char *costliest = NULL;
    uint64_t most_ns = 0;

    for (size_t i = 0; i < blame->causes.count; i++) {
        const struct cause *cause = &blame->causes.items[i];
        uint64_t *total_ns = !has || has[cause->rank_index]
                                 ? map_insert(&totals, hash_add_text(0, cause->region))
                                 : NULL;

        if (total_ns && (*total_ns += (uint64_t)cause->caused_wait_ns) > most_ns) {
            most_ns = *total_ns;
            costliest = cause->region;
        }
    }
    map_free(&totals);
    return costliest;
}

static void say_where(char *text, size_t size, const char *region)
{
    if (!region)
        *text = '\0';
    else if (strncmp(region, "between ", 8) == 0)
        snprintf(text, size, ", %.200s", region);
    else
        snprintf(text, size, ", in `%.120s%s`", region, strlen(region) > 120 ? "..." : "");
}

/* The suspects' hosts, or their coordinates on an axis. Returns how many there are. */
static size_t list_names(char *text, size_t size, const struct blame *blame, const bool *has,
                         enum axis axis)
{
    struct map seen = {0};
    size_t count = 0;

    *text = '\0';
    for (size_t i = 0; i < blame->rank_count; i++) {
        const struct rank_identity *rank = &blame->identities[i];
        char name[64];

        if (axis == AXIS_COUNT)
            snprintf(name, sizeof name, "%.63s", rank->host);
        else
            snprintf(name, sizeof name, "%d", rank->label.coordinate[axis]);
        uint64_t *times = has[i] ? map_insert(&seen, hash_add_text(0, name)) : NULL;
        if (times && !(*times)++ && ++count <= NAMES_LISTED + 1)
            snprintf(text + strlen(text), size - strlen(text), "%s%s", count > 1 ? ", " : "",
                     count > NAMES_LISTED ? "..." : name);
    }
    map_free(&seen);
    return count;
}

/* Returns whether the subject is a plural. */
static bool name_suspects(struct verdict *verdict, const struct blame *blame,
                          const struct suspects *suspects, const int32_t *ranks)
{
    struct text listed = ranks_named(ranks, suspects->count);
    char hosts[300], groups[300], on[310] = "";
    size_t host_count = list_names(hosts, sizeof hosts, blame, suspects->has, AXIS_COUNT);

    if (host_count == 1 && *hosts)
        snprintf(on, sizeof on, " on %s", hosts);
    if (suspects->kinship == KIN_HOST) {
        verdict->kind = "host";
        snprintf(verdict->text, TEXT_SIZE, "host%s %s (%s)", host_count > 1 ? "s" : "", hosts,
                 listed.text);
        return host_count > 1;
    }
    if (suspects->kinship == KIN_AXIS) {
        bool is_plural =
            list_names(groups, sizeof groups, blame, suspects->has, suspects->axis) > 1;
        bool is_stage = suspects->axis == AXIS_PP;

        verdict->kind = "group";
        snprintf(verdict->text, TEXT_SIZE, "%s %s%s %s (%s%s)",
                 is_stage ? "pipeline" : axis_name(suspects->axis), is_stage ? "stage" : "group",
                 is_plural ? "s" : "", groups, listed.text, on);
        return is_plural;
    }
    const char *label =
        suspects->count == 1 ? blame->identities[blame_index_of(blame, *ranks)].label_text : "";
    verdict->kind = suspects->count == 1 ? "rank" : "ranks";
    snprintf(verdict->text, TEXT_SIZE, "%s%s%s%s", listed.text, *label ? " " : "", label, on);
    return suspects->count > 1;
}

static void accuse(struct verdict *verdict, const struct blame *blame,
                   const struct suspects *suspects, const int32_t *ranks, int64_t waiting_ns)
{
    bool is_plural = name_suspects(verdict, blame, suspects, ranks);
    size_t length = strlen(verdict->text);
    char where[256];

    verdict->region = costliest_region(blame, suspects->has);
    verdict->share = ratio(suspects->caused_ns, (double)waiting_ns);
    verdict->saving =
        ratio(suspects->saving_ns, (double)blame->elapsed_ns) * blame_judged_share(blame);
    say_where(where, sizeof where, verdict->region);
    snprintf(verdict->text + length, TEXT_SIZE - length,
             " cause%s %.0f%% of all waiting%s; without that the run would be %s %.0f%% shorter",
             is_plural ? "" : "s", 100 * verdict->share, where,
             blame->unjudged_ns ? "at least" : "about", 100 * verdict->saving);
}

static void acquit(struct verdict *verdict, const struct blame *blame,
                   const struct rank_account *all, int64_t least_wait_ns)
{
    double all_ns = (double)all->compute_ns + (double)all->transfer_ns + (double)all->wait_ns;
    int64_t for_work_ns = all->wait_ns - blame->caused_by_transfer_ns;
    double waiting = ratio(for_work_ns, all_ns);
    double transfer = ratio(all->transfer_ns + blame->caused_by_transfer_ns, all_ns);
    char where[256];

    say_where(where, sizeof where, costliest_region(blame, NULL));
    if (transfer >= NOTABLE_TRANSFER && transfer > waiting) {
        verdict->kind = "transfer";
        snprintf(verdict->text, TEXT_SIZE,
                 "no rank holds the others up; the run is bound by transfer, which takes %.0f%% of "
                 "the time",
                 100 * transfer);
    } else if (waiting < NOTABLE_WAITING) {
        verdict->kind = "balanced";
        snprintf(verdict->text, TEXT_SIZE,
                 "the run is balanced: ranks wait %.0f%% of the time, and none holds the others up",
                 100 * ratio(all->wait_ns, all_ns));
    } else if (2 * blame->caused_by_same_work_ns > for_work_ns &&
               ratio(least_wait_ns, (double)blame->elapsed_ns) > waiting / 4) {
        verdict->kind = "changing";
        verdict->region = costliest_region(blame, NULL);
        verdict->saving = waiting;
        snprintf(
            verdict->text, TEXT_SIZE,
            "the straggler changes from step to step%s; if all ranks kept pace the run would be "
            "about %.0f%% shorter",
            where, 100 * waiting);
    } else {
        verdict->kind = "dependency";
        verdict->region = costliest_region(blame, NULL);
        snprintf(verdict->text, TEXT_SIZE,
                 "no rank is slower than the rest, but ranks wait %.0f%% of the time for work that "
                 "is done in turn or that they have no share in%s",
                 100 * waiting, where);
    }
}

/* Where transfer takes most of everyone's time, whoever is done with it last is no straggler. */
static bool is_mere_transfer(const struct blame *blame, const struct rank_account *all)
{
    return blame->caused_by_transfer_ns > all->wait_ns / 2 &&
           all->transfer_ns > all->wait_ns + all->compute_ns;
}

static bool lacks_ranks(const struct blame *blame)
{
    return blame->rank_count < (size_t)blame->world_size;
}

/* A rank that got no spool at all is there, but has only dropped events. */
static bool has_silent_rank(const struct blame *blame)
{
    for (size_t i = 0; i < blame->rank_count; i++)
        if (blame->identities[i].has_dropped_events && !blame->ranks[i].transfer_ns &&
            !blame->ranks[i].wait_ns)
            return true;
    return false;
}

/* Waiting for a rank that is not there looks like transfer, which also makes the waiter look busy.
 */
static bool may_await_missing_ranks(const struct blame *blame, const struct verdict *verdict,
                                    const struct rank_account *all)
{
    double all_ns = (double)all->compute_ns + (double)all->transfer_ns + (double)all->wait_ns;

    return (lacks_ranks(blame) || has_silent_rank(blame)) &&
           (verdict->share >= 0 ? blame->caused_by_transfer_ns > all->wait_ns / 2
            : strcmp(verdict->kind, "balanced") == 0
                ? ratio(all->transfer_ns, all_ns) >= NOTABLE_WAITING
                : strcmp(verdict->kind, "transfer") == 0);
}

/* Culprits stay guilty of what was seen, but nobody is cleared by a part of the run. */
static bool has_seen_too_little(const struct blame *blame, const struct verdict *verdict)
{
    return verdict->share >= 0 ? blame->unjudged_ns && verdict->saving < LEAST_SAVING
                               : blame_judged_share(blame) < 1 - LEAST_SAVING;
}

/* Without the times of its NCCL operations, a rank that waits on its GPU seems to be at work.
 * Culprits stay guilty of other waiting that was seen, but the end of the run alone is no proof. */
static bool may_wait_unseen_on_gpus(const struct blame *blame, const struct verdict *verdict,
                                    const struct rank_account *all)
{
    return blame->lacks_gpu_times && blame->rank_count > 1 &&
           (verdict->share < 0 || blame->wait_at_end_ns >= all->wait_ns / 2);
}

static void withdraw(struct verdict *verdict, const char *reason)
{
    *verdict = (struct verdict){.kind = "unknown", .share = -1, .saving = -1};
    snprintf(verdict->text, TEXT_SIZE, "%s", reason);
}

static void judge(struct verdict *verdict, const struct blame *blame,
                  const struct suspects *suspects, const int32_t *ranks)
{
    struct rank_account all = {0};
    int64_t least_wait_ns = INT64_MAX;

    for (size_t i = 0; i < blame->rank_count; i++) {
        all.compute_ns += blame->ranks[i].compute_ns;
        all.transfer_ns += blame->ranks[i].transfer_ns;
        all.wait_ns += blame->ranks[i].wait_ns;
        least_wait_ns = MIN(least_wait_ns, blame->ranks[i].wait_ns);
    }
    if (blame->rank_count == 1)
        snprintf(verdict->text, TEXT_SIZE,
                 lacks_ranks(blame) ? "one rank alone does not show who holds up whom"
                                    : "there is only one rank, so none can hold another up");
    else if (!blame->has_communication)
        snprintf(verdict->text, TEXT_SIZE,
                 "no communication could be matched between the ranks, so waiting cannot be seen; "
                 "'rankweave diff' compares two of them");
    else if (!blame->elapsed_ns)
        snprintf(verdict->text, TEXT_SIZE,
                 "the trace has no time in which all ranks were recorded");
    else if (suspects->count && !is_mere_transfer(blame, &all))
        accuse(verdict, blame, suspects, ranks, all.wait_ns);
    else
        acquit(verdict, blame, &all, least_wait_ns);
    if (may_wait_unseen_on_gpus(blame, verdict, &all))
        withdraw(verdict, "NCCL operations have no GPU times, so the report cannot tell whether a "
                          "rank holds the others up");
    else if (may_await_missing_ranks(blame, verdict, &all))
        withdraw(verdict, "much of the time goes to transfer or to waiting for a missing rank, and "
                          "the two cannot be told apart");
    else if (strcmp(verdict->kind, "unknown") != 0 && has_seen_too_little(blame, verdict))
        withdraw(verdict,
                 "too little of the run was recorded to tell whether a rank holds the others up");
}

static json_t *fraction_or_null(double fraction)
{
    return fraction < 0 ? json_null() : json_real(fraction);
}

json_t *verdict_of(const struct blame *blame)
{
    struct verdict verdict = {.kind = "unknown", .share = -1, .saving = -1};
    struct suspects suspects;
    bool has_memory = suspects_find(&suspects, blame);
    int32_t *ranks = has_memory ? calloc(suspects.count + 1, sizeof *ranks) : NULL;
    json_t *culprits = ranks ? json_array() : NULL;

    for (size_t i = 0, count = 0; ranks && i < blame->rank_count; i++)
        if (suspects.has[i])
            culprits =
                with_item(culprits, json_integer(ranks[count++] = blame->identities[i].rank));
    if (ranks)
        judge(&verdict, blame, &suspects, ranks);
    if (verdict.share < 0)
        json_array_clear(culprits);
    free(ranks);
    free(suspects.has);
    return json_pack("{ss so so so so so}", "kind", verdict.kind, "culprit_ranks", culprits,
                     "region", verdict.region ? any_string(verdict.region) : json_null(), "text",
                     any_string(verdict.text), "share", fraction_or_null(verdict.share), "saving",
                     fraction_or_null(verdict.saving));
}
