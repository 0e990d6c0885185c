#include "query/launches.h"

#include "base/binary_search.h"
#include "base/hash.h"

#include <string.h>

#define UNKNOWN_OPERATOR "(launch not recorded)"

static struct item without_event(const struct item *item)
{
    struct item kept = *item;

    kept.event = NULL;
    return kept;
}

static const struct torch_message *keep_message(struct answer *answer, const struct item *item)
{
    struct launches *launches = answer->state;
    struct torch_message message;

    if (!torch_message_of(answer, item, &message))
        return NULL;
    struct torch_message *kept = malloc(sizeof *kept);

    if (answer_check(answer, kept && ARRAY_PUSH(launches->messages, kept)))
        return memcpy(kept, &message, sizeof message);
    free(kept);
    return NULL;
}

/* The calls within it have ended before it, and are the last that are still without an outer. */
static bool adopt_inner_calls(struct launches *launches, size_t thread)
{
    if (!ARRAY_EXTEND(launches->without_outer, thread + 1))
        return false;
    index_list *waiting = &launches->without_outer.items[thread];
    const struct item *outer = &launches->calls.items[launches->calls.count - 1].item;

    for (; waiting->count; waiting->count--) {
        struct host_call *call = &launches->calls.items[waiting->items[waiting->count - 1]];

        if (call->item.depth <= outer->depth || call->item.start_ns < outer->start_ns)
            break;
        call->outer = launches->calls.count;
    }
    return ARRAY_PUSH(*waiting, launches->calls.count - 1);
}

static void take_call(struct answer *answer, const struct item *item)
{
    struct launches *launches = answer->state;
    bool is_runtime = item->site->kind == KIND_LAUNCH;
    struct host_call call = {.item = without_event(item),
                             .correlation =
                                 is_runtime ? item_integer(item, "correlation", UNKNOWN) : UNKNOWN,
                             .external_id = torch_external_id(item),
                             .shapes = "",
                             .types = "",
                             .message = is_runtime ? NULL : keep_message(answer, item)};

    if (!is_runtime && answer->topic->has_shapes && !answer->ignores_shapes) {
        call.shapes = torch_input_shapes(answer, item);
        call.types = torch_input_types(answer, item);
    }
    answer_check(answer, ARRAY_PUSH(launches->calls, call) &&
                             adopt_inner_calls(
                                 launches, (size_t)(item->thread - answer->walk.threads.items)));
}

/* Work that overlaps lies on further tracks, so its arguments tell the stream if they can. */
static bool find_stream(struct launches *launches, const struct item *item, size_t *index)
{
    struct gpu_stream stream = {item->thread, item_integer(item, "device", UNKNOWN),
                                item_integer(item, "stream", UNKNOWN), 0};
    uint64_t device_key =
        hash_add(hash_add(0, item->thread->source->subprocess), (uint64_t)stream.device_number);
    uint64_t *place = map_insert(
        &launches->stream_places,
        hash_add(device_key, stream.number >= 0 ? (uint64_t)stream.number : item->thread->hash));

    if (place && !*place) {
        uint64_t *device = map_insert(&launches->device_places, device_key);

        if (!device)
            return false;
        *device = *device ?: launches->device_places.count;
        stream.device = *device - 1;
        *place = ARRAY_PUSH(launches->streams, stream) ? launches->streams.count : 0;
    }
    if (!place || !*place)
        return false;
    *index = *place - 1;
    launches->streams.items[*index].thread =
        MIN(launches->streams.items[*index].thread, item->thread);
    return true;
}

static void take_work(struct answer *answer, const struct item *item)
{
    struct launches *launches = answer->state;
    struct gpu_work work = {.item = without_event(item),
                            .correlation = item_integer(item, "correlation", UNKNOWN),
                            .external_id = torch_external_id(item),
                            .message = item->site->kind == KIND_COMMUNICATION_KERNEL
                                           ? keep_message(answer, item)
                                           : NULL};

    answer_check(answer,
                 find_stream(launches, item, &work.stream) && ARRAY_PUSH(launches->works, work));
}

/* CUDA spans and the operations of our NCCL plugin lie around kernels, and are none. */
void launches_take(struct answer *answer, const struct item *item)
{
    const struct walk_site *site = item->site;

    if (kind_is_gpu_work(site->kind) && strcmp(site->category, GPU_SPAN_CATEGORY) != 0)
        take_work(answer, item);
    else if (item->roles & ROLE_ZONE &&
             (site->kind == KIND_OPERATOR || site->kind == KIND_LAUNCH || site->torch_backend))
        take_call(answer, item);
}

/* Finds calls by an id. Ids repeat if a rank has several processes, or several captures. */
struct call_key {
    int64_t id, start_ns;
    struct host_call *call;
};

typedef ARRAY(struct call_key) call_index;

static int compare_keys(const void *left, const void *right)
{
    const struct call_key *a = left, *b = right;

    return COMPARE(a->id, b->id) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->call, b->call);
}

static bool index_calls(struct launches *launches, enum site_kind kind, call_index *index)
{
    for (size_t i = 0; i < launches->calls.count; i++) {
        struct host_call *call = &launches->calls.items[i];
        struct call_key key = {kind == KIND_LAUNCH ? call->correlation : call->external_id,
                               call->item.start_ns, call};

        if (call->item.site->kind == kind && key.id >= 0 && !ARRAY_PUSH(*index, key))
            return false;
    }
    if (index->count)
        qsort(index->items, index->count, sizeof *index->items, compare_keys);
    return true;
}

static bool has_lower_id(const void *keys, size_t index, int64_t id)
{
    return ((const struct call_key *)keys)[index].id < id;
}

static bool has_id_up_to(const void *keys, size_t index, int64_t id)
{
    return ((const struct call_key *)keys)[index].id <= id;
}

static bool has_begun(const void *keys, size_t index, int64_t time_ns)
{
    return ((const struct call_key *)keys)[index].start_ns <= time_ns;
}

/* The last that had begun by then, or else the first: a GPU's clock may be a little early. */
static struct host_call *find_call(const call_index *index, int64_t id, int64_t time_ns)
{
    if (!index->items)
        return NULL;
    size_t first = lower_bound(index->items, 0, index->count, id, has_lower_id);
    size_t end = lower_bound(index->items, first, index->count, id, has_id_up_to);
    size_t begun = lower_bound(index->items, first, end, time_ns, has_begun);

    return first < end ? index->items[MAX(begun, first + 1) - 1].call : NULL;
}

struct host_call *host_call_outer(const struct launches *launches, const struct host_call *call)
{
    return call->outer ? &launches->calls.items[call->outer - 1] : NULL;
}

/* The id also finds an operator that lies on another track since it overlaps something, or whose
 * launch was not recorded. Some releases of PyTorch repeat the correlation in its place. */
static struct host_call *find_origin(const struct launches *launches, const call_index *operators,
                                     const struct gpu_work *work)
{
    struct host_call *launch = work->launch, *around = launch;
    int64_t time_ns = (launch ? &launch->item : &work->item)->start_ns;
    struct host_call *named = work->external_id != work->correlation
                                  ? find_call(operators, work->external_id, time_ns)
                                  : NULL;

    while (around && around->item.site->kind != KIND_OPERATOR)
        around = host_call_outer(launches, around);
    if (!named || named->item.start_ns > time_ns ||
        (launch && named->item.start_ns + named->item.duration_ns < time_ns) ||
        (around && around->item.start_ns >= named->item.start_ns))
        return around ?: launch;
    return named;
}

/* Formats differ in the order of what ends at one moment, so ties do not depend on that. */
static int compare_works(const void *left, const void *right)
{
    const struct gpu_work *a = left, *b = right;

    return COMPARE(a->item.start_ns, b->item.start_ns)
               ?: COMPARE(b->item.duration_ns, a->item.duration_ns)
               ?: COMPARE(a->correlation, b->correlation) ?: COMPARE(a->item.thread, b->item.thread);
}

bool launches_link(struct answer *answer)
{
    struct launches *launches = answer->state;
    call_index runtime_calls = {0}, operators = {0};

    answer_check(answer, index_calls(launches, KIND_LAUNCH, &runtime_calls) &&
                             index_calls(launches, KIND_OPERATOR, &operators));
    if (launches->works.count)
        qsort(launches->works.items, launches->works.count, sizeof(struct gpu_work), compare_works);
    for (size_t i = 0; i < launches->works.count && !answer->out_of_memory; i++) {
        struct gpu_work *work = &launches->works.items[i];

        work->launch = find_call(&runtime_calls, work->correlation, work->item.start_ns);
        work->origin = find_origin(launches, &operators, work);
        if (work->origin) {
            work->origin->work_count++;
            add_to(&work->origin->gpu_ns, work->item.duration_ns);
        }
    }
    ARRAY_FREE(runtime_calls);
    ARRAY_FREE(operators);
    return !answer->out_of_memory;
}

void launches_free(struct launches *launches)
{
    for (size_t i = 0; i < launches->without_outer.count; i++)
        ARRAY_FREE(launches->without_outer.items[i]);
    for (size_t i = 0; i < launches->messages.count; i++)
        free(launches->messages.items[i]);
    ARRAY_FREE(launches->without_outer);
    ARRAY_FREE(launches->messages);
    ARRAY_FREE(launches->calls);
    ARRAY_FREE(launches->works);
    ARRAY_FREE(launches->streams);
    map_free(&launches->stream_places);
    map_free(&launches->device_places);
}

void launches_visit_operators(struct answer *answer,
                              void (*visit)(struct answer *, const struct operator_call *))
{
    struct launches *launches = answer->state;
    bool is_linked = launches->calls.count && launches_link(answer);

    for (size_t i = 0; is_linked && i < launches->calls.count; i++) {
        const struct host_call *call = &launches->calls.items[i];
        const struct walk_site *site = call->item.site;

        if (call->work_count && call->item.is_selected)
            visit(answer, &(struct operator_call){
                              &call->item, site->name, site->category, call->shapes, call->types,
                              hash_add_text(hash_add_text(site->hash, call->shapes), call->types),
                              call->work_count, call->gpu_ns});
    }
    for (size_t i = 0; is_linked && i < launches->works.count; i++) {
        const struct gpu_work *work = &launches->works.items[i];

        if (!work->origin && walk_selects_as(&answer->walk, &work->item, UNKNOWN_OPERATOR, ""))
            visit(answer, &(struct operator_call){&work->item, UNKNOWN_OPERATOR, "", "", "", 0, 1,
                                                  work->item.duration_ns});
    }
    launches_free(launches);
}
