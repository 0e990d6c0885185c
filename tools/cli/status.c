/* `rankweave status` only reads spools, so it never stops or signals the job. */
#include "base/files.h"
#include "base/hash.h"
#include "base/wording.h"
#include "cli/options.h"
#include "input/inputs.h"
#include "input/traces/progress.h"
#include "status/diagnosis.h"
#include "trace/json_text/json_losses.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LISTED_TARGET_LIMIT = 256, /* per collective; all-on-all would make the output quadratic */
    SHOWN_SPAN_LIMIT = 6,
    NOTABLE_NS = 100000000
};

struct request {
    char **names;
    int count;
    bool as_json, watches;
};

/* Ranks that are in the same state, call and spans. */
struct group_line {
    rank_list ranks, targets;
    int64_t shortest_ns, longest_ns;
};

static const struct command_option options[] = {
    {"watch", 'w', NULL, "again every second, until the job ends"},
    {"json", 'j', NULL, "for scripts; with --watch, one object per line"},
    {0}};

static const struct comm *comm_of(const struct standing *standing)
{
    return standing->reader ? process_comm(&standing->reader->process, standing->comm) : NULL;
}

static uint64_t likeness(const struct standing *standing)
{
    uint64_t hash = hash_add_text(standing->state, standing->call ? standing->call : "");

    if (standing->call_site)
        hash =
            hash_add_text(hash_add(hash, standing->call_site->line), standing->call_site->function);
    for (size_t i = 0; i < standing->spans.count; i++)
        hash = hash_add_text(hash, standing->spans.items[i].name);
    return hash_add(hash, comm_of(standing) ? comm_of(standing)->id : 0);
}

static void print_call_site(const struct site *site)
{
    if (site && *site->file)
        print_line("    called from: %s (%s:%u)", site->function, path_file_name(site->file),
                   site->line);
    else if (site)
        print_line("    called from: %s", site->function);
}

static void print_spans(const struct standing *standing)
{
    char line[SHOWN_SPAN_LIMIT * 160] = "";
    size_t count = standing->spans.count, first = count - MIN(count, SHOWN_SPAN_LIMIT);

    for (size_t i = first; i < count; i++) {
        const struct open_span *span = &standing->spans.items[i];
        snprintf(line + strlen(line), sizeof line - strlen(line), "%s%.100s",
                 i > first ? " > "
                 : first   ? "... > "
                           : "",
                 span->name);
        if (standing->state != RANK_DEAD)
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

static void print_group(const struct job_standing *job, struct group_line *group)
{
    const struct standing *first = &job->ranks[group->ranks.items[0]];
    struct text ranks = ranks_named(group->ranks.items, group->ranks.count);
    char id[COMM_ID_TEXT_SIZE];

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
    print_spans(first);
    rank_list_tidy(&group->targets);
    if (group->targets.count)
        print_line("    waits on: %s",
                   ranks_named(group->targets.items, group->targets.count).text);
}

static bool print_text(const struct wait_graph *graph, const struct diagnosis *diagnosis)
{
    const struct job_standing *job = graph->job;
    ARRAY(struct group_line) groups = {0};
    struct map numbers = {0};
    bool has_memory = true;

    for (int32_t rank = 0; rank < job->world_size && has_memory; rank++) {
        const struct standing *standing = &job->ranks[rank];
        uint64_t *number = map_insert(&numbers, likeness(standing));
        if (number && !*number && ARRAY_PUSH(groups, (struct group_line){.shortest_ns = INT64_MAX}))
            *number = groups.count;
        struct group_line *group = number && *number ? &groups.items[*number - 1] : NULL;
        has_memory = group && ARRAY_PUSH(group->ranks, rank) &&
                     wait_graph_targets(graph, rank, &group->targets, LISTED_TARGET_LIMIT);
        if (has_memory) {
            group->shortest_ns = MIN(group->shortest_ns, standing->for_ns);
            group->longest_ns = MAX(group->longest_ns, standing->for_ns);
        }
    }
    print_line("%s, %s", counted((uint64_t)job->world_size, "rank").text,
               job->is_running ? "running" : "not running");
    for (size_t i = 0; i < groups.count; i++) {
        if (has_memory)
            print_group(job, &groups.items[i]);
        ARRAY_FREE(groups.items[i].ranks);
        ARRAY_FREE(groups.items[i].targets);
    }
    losses_print(&job->losses, "", print_line);
    putchar('\n');
    print_line("%s", diagnosis->text);
    ARRAY_FREE(groups);
    map_free(&numbers);
    return has_memory;
}

static json_t *list_of(const rank_list *ranks)
{
    json_t *list = json_array();

    for (size_t i = 0; i < ranks->count; i++)
        list = with_item(list, json_integer(ranks->items[i]));
    return list;
}

static json_t *json_of_rank(const struct wait_graph *graph, int32_t rank)
{
    const struct standing *standing = &graph->job->ranks[rank];
    const struct site *site = standing->call_site;
    json_t *spans = json_array(), *waits_on = NULL;
    rank_list targets = {0};
    char id[COMM_ID_TEXT_SIZE];

    for (size_t i = 0; i < standing->spans.count; i++)
        spans =
            with_item(spans, json_pack("{so sI}", "name", any_string(standing->spans.items[i].name),
                                       "for_ns", (json_int_t)standing->spans.items[i].for_ns));
    if (wait_graph_targets(graph, rank, &targets, LISTED_TARGET_LIMIT)) {
        rank_list_tidy(&targets);
        waits_on = list_of(&targets);
    }
    ARRAY_FREE(targets);
    return json_pack("{si ss so so so so so so sI so so}", "rank", rank, "state",
                     rank_state_name(standing->state), "host",
                     standing->reader ? any_string(standing->reader->process.host) : json_null(),
                     "call", standing->call ? any_string(standing->call) : json_null(), "function",
                     site ? any_string(site->function) : json_null(), "file",
                     site && *site->file ? any_string(site->file) : json_null(), "line",
                     site && *site->file ? json_integer(site->line) : json_null(), "comm",
                     comm_of(standing) ? any_string(comm_title(comm_of(standing), id))
                                       : json_null(),
                     "for_ns", (json_int_t)standing->for_ns, "spans", spans, "waits_on", waits_on);
}

static bool print_json(const struct wait_graph *graph, const struct diagnosis *diagnosis)
{
    json_t *ranks = json_array();

    for (int32_t rank = 0; rank < graph->job->world_size; rank++)
        ranks = with_item(ranks, json_of_rank(graph, rank));
    json_t *status = json_pack("{sb so so s{ss so}}", "running", graph->job->is_running, "ranks",
                               ranks, "culprit_ranks", list_of(&diagnosis->culprits), "diagnosis",
                               "kind", diagnosis->kind, "text", any_string(diagnosis->text));
    if (!(status = with_field(status, "losses", json_of_losses(&graph->job->losses))))
        return false;
    json_dumpf(status, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(status);
    return true;
}

static bool show_status(const struct inputs *inputs, const struct request *request,
                        bool *is_running)
{
    struct job_standing job = {.ranks = calloc((size_t)inputs->world_size, sizeof *job.ranks),
                               .world_size = inputs->world_size};
    struct wait_graph graph = {0};
    struct diagnosis diagnosis = {0};

    for (size_t i = 0; job.ranks && i < inputs->ranks.count; i++)
        job.ranks[inputs->ranks.items[i].reader->process.rank].reader =
            inputs->ranks.items[i].reader;
    bool shown = job.ranks && standings_read(&job) && wait_graph_build(&graph, &job) &&
                 diagnose(&graph, &diagnosis);
    if (shown && request->watches && !request->as_json)
        fputs(terminal_takes_escapes(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
    shown = shown &&
            (request->as_json ? print_json(&graph, &diagnosis) : print_text(&graph, &diagnosis));
    if (!shown)
        notice(OUT_OF_MEMORY);
    *is_running = job.is_running;
    ARRAY_FREE(diagnosis.culprits);
    wait_graph_free(&graph);
    standings_free(&job);
    return shown && fflush(stdout) == 0;
}

static int watch(const struct request *request)
{
    for (bool is_first = true;; is_first = false) {
        struct inputs inputs = {.leaves_out_children = true, .is_quiet = !is_first};
        bool is_running = false;

        if (!is_first && access(request->names[0], F_OK) != 0) {
            notice("the spools are gone, as they are once a job has written its trace");
            return EXIT_SUCCESS;
        }
        bool shown = inputs_open(&inputs, request->names, request->count) &&
                     show_status(&inputs, request, &is_running) && inputs_are_intact(&inputs);
        inputs_close(&inputs);
        if (!request->watches || !is_running)
            return shown ? EXIT_SUCCESS : EXIT_FAILURE;
        sleep(1);
    }
}

static const char *take_option(void *context, int option, const char *value)
{
    struct request *request = context;

    (void)value;
    *(option == 'j' ? &request->as_json : &request->watches) = true;
    return NULL;
}

static int tell_status(struct words words)
{
    struct request request = {0};
    int status = options_read(&status_command, &words, take_option, &request);

    if (status != KEEP_GOING)
        return status;
    request.names = words.items;
    request.count = words.count;
    return words.count ? watch(&request) : reject_lack(&status_command, "a spool");
}

const struct command status_command = {
    .name = "status",
    .purpose = "say where each rank of a running or dead job is, and why",
    .usage = "rankweave status SPOOL... [OPTIONS]",
    .description = "Says where each rank of a running or dead job is, for how long, and on whom it "
                   "waits, and ends in a diagnosis. SPOOL is as for 'rankweave merge'.",
    .options = {options},
    .examples = {{"Find the rank that a hung job is stuck on",
                  "rankweave status merged-1234.trace.json.gz.spool"},
                 {"Follow a running job", "rankweave status job.rwv.spool --watch"}},
    .run = tell_status};
