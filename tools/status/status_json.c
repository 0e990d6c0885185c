#include "status/status_json.h"

#include "trace/json_text/json_losses.h"

#include <stdio.h>

json_t *json_of_ranks(const rank_list *ranks)
{
    json_t *list = json_array();

    for (size_t i = 0; i < ranks->count; i++)
        list = with_item(list, json_integer(ranks->items[i]));
    return list;
}

static json_t *json_of_python(const struct python_status *python)
{
    if (!python->stack.count)
        return json_null();
    json_t *stack = json_array();
    for (size_t i = 0; i < python->stack.count; i++) {
        const struct python_line *line = &python->stack.items[i];

        stack = with_item(stack, json_pack("{so so so}", "function", any_string(line->function),
                                           "file", any_string(line->file), "line",
                                           line->line ? json_integer(line->line) : json_null()));
    }
    return json_pack("{ss so}", "source", python->is_live ? "process" : "sample", "stack", stack);
}

static json_t *json_of_rank(const struct wait_graph *graph, int32_t rank)
{
    const struct rank_status *status = &graph->job->ranks[rank];
    const struct site *site = status->call_site;
    json_t *spans = json_array(), *waits_on = NULL;
    rank_list targets = {0};
    char id[COMM_ID_TEXT_SIZE];

    for (size_t i = 0; i < status->spans.count; i++)
        spans =
            with_item(spans, json_pack("{so sI}", "name", any_string(status->spans.items[i].name),
                                       "for_ns", (json_int_t)status->spans.items[i].for_ns));
    if (wait_graph_targets(graph, rank, &targets, LISTED_TARGET_LIMIT)) {
        rank_list_tidy(&targets);
        waits_on = json_of_ranks(&targets);
    }
    ARRAY_FREE(targets);
    return json_pack("{si ss so so so so so so sI so so}", "rank", rank, "state",
                     rank_state_name(status->state), "host",
                     status->reader ? any_string(status->reader->process.host) : json_null(),
                     "call", status->call ? any_string(status->call) : json_null(), "function",
                     site ? any_string(site->function) : json_null(), "file",
                     site && *site->file ? any_string(site->file) : json_null(), "line",
                     site && *site->file ? json_integer(site->line) : json_null(), "comm",
                     comm_of(status) ? any_string(comm_title(comm_of(status), id)) : json_null(),
                     "for_ns", (json_int_t)status->for_ns, "spans", spans, "waits_on", waits_on);
}

bool status_print_json(const struct examination *examination)
{
    const struct wait_graph *graph = &examination->graph;
    json_t *ranks = json_array();

    for (int32_t rank = 0; rank < graph->job->world_size; rank++)
        ranks = with_item(ranks, with_field(json_of_rank(graph, rank), "python",
                                            json_of_python(&examination->python.items[rank])));
    return status_print_json_of(json_boolean(graph->job->is_running), ranks,
                                &examination->diagnosis, &graph->job->losses);
}

bool status_print_json_of(json_t *is_running, json_t *ranks, const struct diagnosis *diagnosis,
                          const struct losses *losses)
{
    json_t *status = json_pack("{so so so s{ss so}}", "running", is_running, "ranks", ranks,
                               "culprit_ranks", json_of_ranks(&diagnosis->culprits), "diagnosis",
                               "kind", diagnosis->kind, "text", any_string(diagnosis->text));

    if (!(status = with_field(status, "losses", json_of_losses(losses))))
        return false;
    json_dumpf(status, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(status);
    return true;
}
