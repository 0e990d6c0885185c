#include "trace/json_text/call_fields.h"

#include "trace/json_text/json_text.h"
#include "trace/model/meaning_words.h"

enum {
    ITEM_ROOM = 512,       /* for all of an item but the name of a communicator */
    LISTS_LIMIT = 16 << 10 /* an event of a job must fit in PACKER_ITEM_LIMIT */
};

const char *const call_list_keys[LIST_COUNT] = {"starts", "completes", "partners", "off_cpu"};

enum call_list call_list_of_key(const char *key)
{
    enum call_list list = 0;

    while (list < LIST_COUNT && strcmp(key, call_list_keys[list]) != 0)
        list++;
    return list;
}

/* The call that starts it does not show its envelope. */
static char *put_persistent_collective(char *at, const struct event *start, const struct comm *comm)
{
    char id[COMM_ID_TEXT_SIZE], meaning[MEANING_TEXT_SIZE];

    comm_id_text(comm->id, id);
    at = put_unsigned(PUT_LITERAL(at, "{\"request\":"), start->request);
    at = put_string(PUT_LITERAL(at, ",\"meaning\":"), meaning_text(start_meaning(start), meaning));
    at = put_string(PUT_LITERAL(at, ",\"comm\":"), id);
    if (comm->name && *comm->name)
        at = put_string(PUT_LITERAL(at, ",\"comm_name\":"), comm->name);
    if (start->peer >= 0)
        at = put_integer(PUT_LITERAL(at, ",\"root\":"), start->peer);
    if (start->bytes >= 0)
        at = put_integer(PUT_LITERAL(at, ",\"bytes\":"), start->bytes);
    at = put_unsigned(PUT_LITERAL(at, ",\"collective\":"), start->ordinal % PERSISTENT_ROUND);
    at = put_unsigned(PUT_LITERAL(at, ",\"round\":"), start->ordinal / PERSISTENT_ROUND);
    return PUT_LITERAL(at, "}");
}

static char *put_off_cpu(char *at, const struct event *event)
{
    at = put_unsigned(PUT_LITERAL(at, "["), event->request);
    at = put_integer(PUT_LITERAL(at, ","), event->preempted_ns);
    at = put_integer(PUT_LITERAL(at, ","), event->blocked_ns);
    return PUT_LITERAL(at, "]");
}

bool call_fields_open(struct call_fields *fields, size_t depth)
{
    if (UNLIKELY(fields->depth && fields->depth < depth)) {
        struct call_fields *outer = malloc(sizeof *outer);

        if (!outer)
            return false;
        *outer = *fields;
        *fields = (struct call_fields){.outer = outer};
    }
    fields->depth = depth;
    return true;
}

static void free_lists(struct call_fields *fields)
{
    for (int i = 0; i < LIST_COUNT; i++)
        ARRAY_FREE(fields->lists[i]);
}

void call_fields_close(struct call_fields *fields)
{
    struct call_fields *outer = fields->outer;

    fields->depth = fields->sent = 0;
    if (LIKELY(!outer))
        return;
    free_lists(fields);
    *fields = *outer;
    free(outer);
}

bool call_fields_add(struct call_fields *fields, const struct process *process,
                     const struct event *event)
{
    __typeof__(*fields->lists) *list = &fields->lists[event->kind - EVENT_START];
    const struct comm *comm = event->kind == EVENT_START && event->ordinal >= PERSISTENT_ROUND
                                  ? process_comm(process, event->comm)
                                  : NULL;
    size_t name_size = comm && comm->name ? JSON_STRING_SIZE(strlen(comm->name)) : 0;

    if (event->kind == EVENT_PARTNER ? event->peer < 0
                                     : event->kind != EVENT_OFF_CPU && !event->request)
        return true;
    if (!ARRAY_RESERVE(*list, list->count + ITEM_ROOM + name_size))
        return false;
    char *at = list->items + list->count;
    if (list->count)
        *at++ = ',';
    if (comm)
        at = put_persistent_collective(at, event, comm);
    else if (event->kind == EVENT_OFF_CPU)
        at = put_off_cpu(at, event);
    else
        at =
            put_unsigned(at, event->kind == EVENT_PARTNER ? (uint32_t)event->peer : event->request);
    *at = '\0';
    list->count = (size_t)(at - list->items);
    return true;
}

size_t call_fields_size(const struct call_fields *fields)
{
    size_t size = 0;

    for (int i = 0; i < LIST_COUNT; i++)
        size += 2 * fields->lists[i].count;
    return size;
}

bool call_fields_are_full(const struct call_fields *fields)
{
    return call_fields_size(fields) > LISTS_LIMIT;
}

void call_fields_clear_lists(struct call_fields *fields)
{
    for (int i = 0; i < LIST_COUNT; i++)
        fields->lists[i].count = 0;
}

void call_fields_free(struct call_fields *fields)
{
    while (fields->outer)
        call_fields_close(fields);
    free_lists(fields);
}
