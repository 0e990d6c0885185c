#include "trace/formats/otf2/reading/rank_description.h"

#include "base/files.h"
#include "base/utf8.h"
#include "trace/formats/otf2/reading/attribute_reading.h"

#include <string.h>

enum {
    /* Parents may form a circle. */
    DEEPEST_SYSTEM_TREE = 16
};

/* The rest of the text, or NULL. */
static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void restore_fields(const struct archive_definitions *definitions,
                           const property_list *properties, const struct stored_field *fields,
                           void *object)
{
    for (size_t i = 0; i < properties->count; i++) {
        const struct property *property = &properties->items[i];
        const struct stored_field *field = fields;

        while (field->property &&
               strcmp(field->property, string_of(definitions, property->name)) != 0)
            field++;
        if (field->is_text && property->type == OTF2_TYPE_STRING)
            utf8_copy((char *)object + field->offset, field->size,
                      string_of(definitions, property->value.stringRef));
        else if (field->property && !field->is_text && property->type == OTF2_TYPE_INT64)
            stored_field_set(field, object, property->value.int64);
    }
}

static void restore_child(struct process *process, const char *text)
{
    char *copy = strdup(text), *rest = copy;
    struct subprocess child = {.sort_index = UNKNOWN};

    need_memory(copy);
    child.system_id = strtoll(strsep(&rest, "\n"), NULL, 10);
    child.name = strsep(&rest, "\n");
    child.labels = strsep(&rest, "\n");
    child.pid_text = rest;
    need_memory(process_add_subprocess(process, child));
    free(copy);
}

static void restore_process(const struct archive_definitions *definitions,
                            const property_list *properties, struct process *process)
{
    const struct rank_outcome *outcome = &process->outcome;

    restore_fields(definitions, properties, stored_process_fields, process);
    for (size_t i = 0; i < properties->count; i++) {
        const struct property *property = &properties->items[i];
        const char *name = string_of(definitions, property->name), *key;

        if ((key = after_prefix(name, FACT_PROPERTY)))
            add_typed_detail(definitions, &process->facts, key, property->type, property->value);
        else if ((key = after_prefix(name, METADATA_PROPERTY)))
            add_typed_detail(definitions, &process->metadata, key, property->type, property->value);
        else if (after_prefix(name, CHILD_PROPERTY) && property->type == OTF2_TYPE_STRING)
            restore_child(process, string_of(definitions, property->value.stringRef));
    }
    for (size_t axis = 0; axis < COUNT_OF(outcome->coordinates); axis++)
        process->given_coordinates[axis] =
            (int32_t)MAX(MIN(outcome->coordinates[axis], RANK_LIMIT), UNKNOWN) + 1;
    process->knows_unpaired_messages = true;
    process->dropped = (uint64_t)MAX(outcome->dropped, 0);
    process->damaged_blocks = (uint64_t)MAX(outcome->damaged_blocks, 0);
}

/* A process may hang below a socket or a core. */
static const char *host_of(const struct archive_definitions *definitions,
                           OTF2_SystemTreeNodeRef reference)
{
    const struct node_definition *own = definition_of(&definitions->nodes, reference), *node = own;

    for (int depth = 0; node && !node->shares_memory && depth < DEEPEST_SYSTEM_TREE; depth++)
        node = definition_of(&definitions->nodes, node->parent);
    return own ? string_of(definitions, (node ?: own)->name) : "";
}

static void add_thread(const struct archive_definitions *definitions,
                       const struct location_definition *location, struct process *process)
{
    bool is_stream = location->type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM;
    struct thread thread = {.system_id = (int32_t)location->thread,
                            .kind = is_stream || location->type == OTF2_LOCATION_TYPE_METRIC
                                        ? TRACK_NAMED
                                        : TRACK_THREAD,
                            .role = is_stream ? TRACK_ROLE_GPU_STREAM : TRACK_ROLE_PROGRAM};

    utf8_copy(thread.name, sizeof thread.name, string_of(definitions, location->name));
    if (definitions->is_ours)
        restore_fields(definitions, &location->properties, stored_thread_fields, &thread);
    if ((unsigned)thread.kind >= TRACK_KIND_COUNT || (unsigned)thread.role >= TRACK_ROLE_COUNT ||
        thread.subprocess > process->subprocesses.count)
        give_up("%s is damaged: it misdescribes a thread of rank %d",
                definitions->paths.definitions, process->rank);
    need_memory(ARRAY_PUSH(process->threads, thread));
}

void describe_archive_rank(const struct archive_definitions *definitions,
                           const struct archive_rank *rank, struct process *process)
{
    utf8_copy(process->id, sizeof process->id, path_file_name(definitions->paths.folder));
    /* The only node of EZTrace's is named for the program. */
    if (rank->process)
        utf8_copy(definitions->is_of_eztrace ? process->program : process->host,
                  sizeof process->host, host_of(definitions, rank->process->node));
    if (rank->process && definitions->is_ours)
        restore_process(definitions, &rank->process->properties, process);
    for (size_t i = 0; i < rank->threads.count; i++)
        add_thread(definitions, rank->threads.items[i], process);
}

/* EZTrace records neither the calls that synchronise a window, nor the collectives of a topology,
 * nor which test succeeds. These are the signs that a rank has used them. */
static bool may_wait_unseen(const struct process *process, const struct rank_findings *findings)
{
    bool has_topology = false, sends = false;

    for (size_t i = 0; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        enum site_kind kind = site->meaning.kind;

        if ((kind >= KIND_WINDOW_PUT && kind <= KIND_WINDOW_ACCUMULATE) ||
            (kind == KIND_POLL && findings->unnamed_messages && !strstr(site->name, "probe")))
            return true;
        has_topology |= kind == KIND_CONSTRUCTOR &&
                        (strstr(site->name, "Cart_create") || strcasestr(site->name, "graph"));
        sends |= kind == KIND_SEND || kind == KIND_EXCHANGE;
    }
    return has_topology && !sends;
}

void state_findings(const struct archive_definitions *definitions,
                    const struct rank_findings *findings, struct process *process)
{
    details_buffer *facts = &process->facts;
    const char *creator = definitions->creator;

    bool hides_calls = findings->has_unshown_pause ||
                       (definitions->is_of_eztrace && may_wait_unseen(process, findings));

    process->finished = !findings->has_unfinished_call;
    need_memory(
        details_add_string(facts, OTHER_TRACER_FACT,
                           creator && *creator          ? creator
                           : definitions->is_of_eztrace ? "EZTrace"
                                                        : "unknown") &&
        (!definitions->is_of_eztrace || details_add_integer(facts, FEW_CALLS_FACT, 1)) &&
        (!hides_calls || details_add_integer(facts, "hides_calls", 1)) &&
        (!findings->unnamed_messages ||
         details_add_integer(facts, UNNAMED_MESSAGES_FACT, (int64_t)findings->unnamed_messages)));
}
