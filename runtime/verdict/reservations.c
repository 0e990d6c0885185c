#include "verdict/reservations.h"

#include "analysis/unseen_io.h"
#include "base/compiler.h"
#include "trace/json_text/json_losses.h"

#include <ctype.h>
#include <stdio.h>

static bool say_missing_ranks(FILE *text, const struct blame *blame)
{
    ARRAY(int32_t) missing = {0};
    bool has_memory = true;
    size_t next = 0;

    for (int32_t rank = 0; has_memory && rank < blame->world_size; rank++)
        if (next < blame->rank_count && blame->identities[next].rank == rank)
            next++;
        else
            has_memory = ARRAY_PUSH(missing, rank);
    if (missing.count)
        fprintf(text, ". Only %zu of the %d ranks %s here; nothing is known of %s",
                blame->rank_count, blame->world_size, blame->rank_count == 1 ? "is" : "are",
                ranks_named(missing.items, missing.count).text);
    ARRAY_FREE(missing);
    return has_memory;
}

/* Calls that a pause hides are left out with it, and those that cannot wait are work anyway. */
static bool hides_waiting(const struct blame *blame)
{
    for (size_t i = 0; i < blame->rank_count; i++)
        if (blame->identities[i].hidden_ns)
            return true;
    return false;
}

static void say_losses(FILE *text, const struct losses *losses, const struct blame *blame)
{
    for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++) {
        struct text sentence = loss_sentence(losses, kind);

        if (*sentence.text && (kind != LOSS_HIDING_RANKS || hides_waiting(blame)))
            fprintf(text, ". %c%s", toupper((unsigned char)*sentence.text), sentence.text + 1);
    }
    if (blame->unjudged_ns)
        fprintf(text, ". Only the first %s, about %.0f%% of the run, could be judged",
                duration((uint64_t)blame->elapsed_ns).text, 100 * blame_judged_share(blame));
}

static void say_unseen_time(FILE *text, const struct blame *blame)
{
    struct rank_account all = blame_total(blame);

    if (blame->left_out.paused_ns)
        fprintf(text, ". Ranks had paused recording for %s, which is left out",
                duration((uint64_t)blame->left_out.paused_ns).text);
    if (blame->has_communication && all.unmatched_ns > account_total_ns(&all) / 100)
        fprintf(
            text,
            ". For %.0f%% of the time, ranks are in calls whose partners the trace does not show",
            100 * (double)all.unmatched_ns / (double)account_total_ns(&all));
}

static void say_unseen_io(FILE *text, struct unseen_io unseen)
{
    if (!unseen.may_bound_a_rank)
        return;
    if (unseen.may_bound_run && !unseen.is_of_one_rank)
        fprintf(text,
                ". Ranks read or wrote %s outside any recorded call, which may have taken up to "
                "%.0f%% of the time",
                byte_size((uint64_t)unseen.bytes).text, 100 * unseen.share);
    else
        fprintf(text,
                ". Rank %d read or wrote outside any recorded call, which may have taken up to "
                "%.0f%% of its time",
                unseen.worst_rank, 100 * unseen.worst_share);
    fputs("; that counts as computing here, and 'run --io' would show it", text);
}

static void say_unfinished(FILE *text, const struct blame *blame)
{
    bool is_unfinished = false;

    for (size_t i = 0; i < blame->rank_count; i++)
        is_unfinished |= !blame->identities[i].has_finished;
    if (is_unfinished && blame->rank_count > 1 && blame->has_communication)
        fputs(". The job had not finished; if it hung, 'rankweave status' on its spool says why",
              text);
}

json_t *with_reservations(json_t *report, const struct analysis *analysis)
{
    const struct blame *blame = &analysis->blame;
    json_t *verdict = json_object_get(report, "verdict");
    char *words = NULL;
    size_t size;
    FILE *text = open_memstream(&words, &size);

    if (!text)
        return with_field(report, "verdict", NULL);
    fputs(text_at(verdict, "text"), text);
    if (blame->infers_partners)
        fputs(". The trace does not name all groups and peers, so they were inferred from the "
              "layout and the times",
              text);
    if (blame->rank_count && blame->identities->knows_few_calls &&
        !json_array_size(json_object_get(verdict, "culprit_ranks")))
        fputs(". The tracer does not record most calls on windows, files and neighbourhoods, so "
              "any waiting in those counts as work",
              text);
    long plain_size = ftell(text);
    bool said = say_missing_ranks(text, blame);
    say_losses(text, &blame->losses, blame);
    say_unseen_time(text, blame);
    say_unseen_io(text, unseen_io_of(analysis));
    say_unfinished(text, blame);
    said = fclose(text) == 0 && said &&
           json_object_set_new(verdict, "text", any_string(words)) == 0 &&
           json_object_set_new(verdict, "is_partial", json_boolean((long)size > plain_size)) == 0;
    free(words);
    return with_field(report, "losses", said ? json_of_losses(&blame->losses) : NULL);
}
