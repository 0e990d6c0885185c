#include "query/torch_collectives.h"

#include "trace/model/names.h"
#include "trace/model/nccl_functions.h"

#include <math.h>
#include <string.h>

typedef ARRAY(struct torch_collective) collective_list;

static const struct torch_message untold = {"", "", "", UNKNOWN, UNKNOWN};

static void complete(struct torch_message *message, const struct torch_message *more)
{
    if (!more)
        return;
    message->name = *message->name ? message->name : more->name;
    message->group = *message->group ? message->group : more->group;
    message->group_description =
        *message->group_description ? message->group_description : more->group_description;
    message->bytes = message->bytes >= 0 ? message->bytes : more->bytes;
    message->members = message->members > 0 ? message->members : more->members;
}

/* "record_param_comms" lies directly around the call of the backend, and is the more exact: the
 * call's own shapes may be those of just one of its tensors. */
static void complete_by_call(struct torch_collective *collective, const struct launches *launches,
                             const struct host_call *call)
{
    const struct host_call *outer = host_call_outer(launches, call);

    if (call->item.site->torch_backend) {
        collective->backend = call->item.site->torch_backend;
        if (outer && !outer->item.site->torch_backend)
            complete(&collective->message, outer->message);
    }
    complete(&collective->message, call->message);
}

/* The innermost that has a message, from this one outwards; or NULL. */
static const struct host_call *call_that_tells(const struct launches *launches,
                                               const struct host_call *call)
{
    while (call && !call->message)
        call = host_call_outer(launches, call);
    return call;
}

static const char *plain_name(const char *name)
{
    const struct torch_operation *operation = torch_operation_named(name);

    return operation ? operation->name : name;
}

static bool is_of_nccl(const struct gpu_work *work)
{
    return kernel_name_matches("nccl*Kernel", work->item.site->name);
}

/* `places` has, for each call, 1 more than the index of its collective, or 0. */
static bool add_kernel(collective_list *list, size_t *places, const struct launches *launches,
                       const struct gpu_work *work)
{
    const struct host_call *call =
        call_that_tells(launches, work->launch) ?: call_that_tells(launches, work->origin);
    size_t *place = call ? &places[call - launches->calls.items] : &(size_t){0};
    struct torch_collective collective = {
        &work->item, is_of_nccl(work) ? NCCL_CATEGORY : work->item.site->category, untold,
        work->item.duration_ns, 0};

    if (*place && list->items) {
        add_to(&list->items[*place - 1].duration_ns, work->item.duration_ns);
        return true;
    }
    complete(&collective.message, work->message);
    if (call)
        complete_by_call(&collective, launches, call);
    collective.message.name =
        *collective.message.name ? plain_name(collective.message.name) : work->item.site->name;
    *place = list->count + 1;
    return ARRAY_PUSH(*list, collective);
}

static bool add_call(collective_list *list, const struct launches *launches,
                     const struct host_call *call)
{
    struct torch_collective collective = {&call->item, "", untold, call->item.duration_ns, 0};

    complete_by_call(&collective, launches, call);
    /* The backends for GPUs only enqueue. */
    if (strstr(collective.backend, "ccl"))
        collective.duration_ns = UNKNOWN;
    collective.message.name = plain_name(collective.message.name);
    return ARRAY_PUSH(*list, collective);
}

static bool find_collectives(collective_list *list, const struct launches *launches)
{
    size_t *places = calloc(launches->calls.count + 1, sizeof *places);
    bool found = places;

    for (size_t i = 0; found && i < launches->works.count; i++)
        if (launches->works.items[i].item.site->kind == KIND_COMMUNICATION_KERNEL)
            found = add_kernel(list, places, launches, &launches->works.items[i]);
    for (size_t i = 0; found && i < launches->calls.count; i++) {
        const struct host_call *call = &launches->calls.items[i];

        /* A kernel whose launch is missing is linked to the operator around the call. */
        if (call->item.site->torch_backend && !places[i] &&
            !(call->outer && places[call->outer - 1]))
            found = add_call(list, launches, call);
    }
    free(places);
    return found;
}

static int64_t bus_bandwidth(const struct torch_collective *collective)
{
    const struct torch_message *message = &collective->message;
    const struct torch_operation *operation = torch_operation_named(message->name);

    if (!operation || !operation->nccl_function || message->bytes <= 0 || message->members <= 0 ||
        message->members > RANK_LIMIT || collective->duration_ns <= 0)
        return 0;
    struct nccl_function function = *nccl_function_named(operation->nccl_function);

    function.count_is_per_rank = operation->input_is_a_share;
    return llround(fmin(nccl_bandwidth_of(&function, message->bytes, (int32_t)message->members,
                                          collective->duration_ns)
                            .bus,
                        1e18));
}

void torch_collectives_visit(struct answer *answer,
                             void (*visit)(struct answer *, const struct torch_collective *))
{
    bool has_plugin = process_calls(answer->walk.rank->process, LIBRARY_NCCL);
    collective_list list = {0};

    if (launches_link(answer))
        answer_check(answer, find_collectives(&list, answer->state));
    for (size_t i = 0; i < list.count; i++) {
        struct torch_collective *collective = &list.items[i];

        /* Our plugin has recorded the same operations. */
        if (has_plugin && strcmp(collective->backend, NCCL_CATEGORY) == 0)
            continue;
        collective->bus_bytes_per_s = bus_bandwidth(collective);
        if (walk_selects_as(&answer->walk, collective->item, collective->message.name,
                            collective->backend))
            visit(answer, collective);
    }
    ARRAY_FREE(list);
    launches_free(answer->state);
}
