#include "status/status_text.h"

#include "base/files.h"
#include "base/string_table.h"
#include "base/wording.h"
#include "cpython/files.h"
#include "terminal/printing.h"

#include <stdio.h>
#include <string.h>

enum {
    SHOWN_SPAN_LIMIT = 6,
    SHOWN_FRAME_LIMIT = 5,
    PYTHON_TEXT_SIZE = 1536,
    NOTABLE_NS = 100000000
};

/* Ranks that are in the same state, call and spans. */
struct group_line {
    rank_list ranks, targets;
    int64_t shortest_ns, longest_ns;
};

/* The innermost frame, and then the program's own if it has any. "" if there is none at all. */
static void describe_python(const struct python_status *python, char text[PYTHON_TEXT_SIZE])
{
    const struct python_line *stack = python->stack.items;
    bool has_own = false, has_skipped = false;
    size_t length = 0;

    *text = '\0';
    for (size_t i = 0; i < python->stack.count; i++)
        has_own |= !python_file_is_of_framework(stack[i].file);
    for (size_t i = 0, shown = 0; i < python->stack.count; i++) {
        bool is_shown = shown < SHOWN_FRAME_LIMIT &&
                        !(i && has_own && python_file_is_of_framework(stack[i].file));
        const char *lead = i ? " < " : python->is_live ? "in Python: " : "last sampled in Python: ";

        if (is_shown)
            length += (size_t)snprintf(text + length, PYTHON_TEXT_SIZE - length,
                                       "%s%.100s (%.100s:%u)", lead, stack[i].function,
                                       path_file_name(stack[i].file), stack[i].line);
        else if (!has_skipped)
            length += (size_t)snprintf(text + length, PYTHON_TEXT_SIZE - length, " < ...");
        shown += is_shown;
        has_skipped = !is_shown;
    }
}

/* Each text is a key within the scope of the one before, so ranks that are alike reach one entry.
 */
static struct string_entry *find_alike(struct string_table *table, const struct rank_status *status,
                                       const struct python_status *python)
{
    const struct site *site = status->call_site;
    char numbers[64], place[PYTHON_TEXT_SIZE];

    describe_python(python, place);
    snprintf(numbers, sizeof numbers, "%d %lld %llu", status->state, site ? site->line : -1LL,
             comm_of(status) ? (unsigned long long)comm_of(status)->id : 0);
    const char *texts[] = {status->call ?: "", site ? site->function : "", place};
    struct string_entry *entry = string_table_add(table, 0, numbers);

    for (size_t i = 0; entry && i < COUNT_OF(texts); i++)
        entry = string_table_add(table, entry->number + 1, texts[i]);
    for (size_t i = 0; entry && i < status->spans.count; i++)
        entry = string_table_add(table, entry->number + 1, status->spans.items[i].name);
    return entry;
}

static void print_call_site(const struct site *site)
{
    if (site && *site->file)
        print_line("    called from: %s (%s:%u)", site->function, path_file_name(site->file),
                   site->line);
    else if (site)
        print_line("    called from: %s", site->function);
}

static void print_spans(const struct rank_status *status)
{
    char line[SHOWN_SPAN_LIMIT * 160] = "";
    size_t count = status->spans.count, first = count - MIN(count, SHOWN_SPAN_LIMIT);

    for (size_t i = first; i < count; i++) {
        const struct open_span *span = &status->spans.items[i];
        snprintf(line + strlen(line), sizeof line - strlen(line), "%s%.100s",
                 i > first ? " > "
                 : first   ? "... > "
                           : "",
                 span->name);
        if (status->state != RANK_DEAD)
            snprintf(line + strlen(line), sizeof line - strlen(line), " (%.24s)",
                     duration((uint64_t)span->for_ns).text);
    }
    if (count)
        print_line("    spans: %s", line);
}

/* Nothing records when a rank died. We only know how long others went on after its last event. */
static struct text how_long(const struct group_line *group, bool is_dead)
{
    struct text shortest = duration((uint64_t)group->shortest_ns);
    struct text longest = duration((uint64_t)group->longest_ns), result = {""};

    if (is_dead && group->shortest_ns >= NOTABLE_NS)
        snprintf(result.text, sizeof result.text, ", %.24s before the job's last event",
                 shortest.text);
    else if (!is_dead && strcmp(shortest.text, longest.text) == 0)
        snprintf(result.text, sizeof result.text, " for %.24s", shortest.text);
    else if (!is_dead)
        snprintf(result.text, sizeof result.text, " for %.24s to %.24s", shortest.text,
                 longest.text);
    return result;
}

static void print_group(const struct examination *examination, struct group_line *group)
{
    const struct job_status *job = &examination->job;
    const struct rank_status *first = &job->ranks[group->ranks.items[0]];
    struct text ranks = ranks_named(group->ranks.items, group->ranks.count);
    char id[COMM_ID_TEXT_SIZE], place[PYTHON_TEXT_SIZE];

    if (first->state == RANK_MISSING || first->state == RANK_FINISHED ||
        first->state == RANK_UNKNOWN) {
        print_line("%s: %s", ranks.text,
                   first->state == RANK_UNKNOWN   ? "unknown; stopped recording"
                   : first->state == RANK_MISSING ? "missing; not traced, or the spool is elsewhere"
                                                  : rank_state_name(first->state));
        return;
    }
    print_line("%s: %s %s%s%s%s%s", ranks.text,
               first->state == RANK_DEAD ? "dead, last seen" : rank_state_name(first->state),
               first->call ? "in " : job->outside, first->call ? first->call : "",
               comm_of(first) ? " on " : "", comm_of(first) ? comm_title(comm_of(first), id) : "",
               how_long(group, first->state == RANK_DEAD).text);
    print_call_site(first->call_site);
    describe_python(&examination->python.items[group->ranks.items[0]], place);
    if (*place)
        print_line("    %s", place);
    print_spans(first);
    rank_list_tidy(&group->targets);
    if (group->targets.count)
        print_line("    waits on: %s",
                   ranks_named(group->targets.items, group->targets.count).text);
}

bool status_print_text(const struct examination *examination)
{
    const struct wait_graph *graph = &examination->graph;
    const struct job_status *job = graph->job;
    ARRAY(struct group_line) groups = {0};
    struct string_table numbers = {0};
    bool has_memory = true;

    for (int32_t rank = 0; rank < job->world_size && has_memory; rank++) {
        const struct rank_status *status = &job->ranks[rank];
        struct string_entry *alike = find_alike(&numbers, status, &examination->python.items[rank]);
        uint64_t *number = alike ? &alike->value : NULL;
        if (number && !*number && ARRAY_PUSH(groups, (struct group_line){.shortest_ns = INT64_MAX}))
            *number = groups.count;
        struct group_line *group = number && *number ? &groups.items[*number - 1] : NULL;
        has_memory = group && ARRAY_PUSH(group->ranks, rank) &&
                     wait_graph_targets(graph, rank, &group->targets, LISTED_TARGET_LIMIT);
        if (has_memory) {
            group->shortest_ns = MIN(group->shortest_ns, status->for_ns);
            group->longest_ns = MAX(group->longest_ns, status->for_ns);
        }
    }
    print_line("%s, %s", counted((uint64_t)job->world_size, "rank").text,
               job->is_running ? "running" : "not running");
    for (size_t i = 0; i < groups.count; i++) {
        if (has_memory)
            print_group(examination, &groups.items[i]);
        ARRAY_FREE(groups.items[i].ranks);
        ARRAY_FREE(groups.items[i].targets);
    }
    losses_print(&job->losses, "", print_line);
    putchar('\n');
    print_line("%s", examination->diagnosis.text);
    ARRAY_FREE(groups);
    string_table_free(&numbers);
    return has_memory;
}
