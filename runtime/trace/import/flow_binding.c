#include "trace/import/flow_binding.h"

enum {
    /* Of records with one time. Past it, a flow may bind to the innermost slice instead. */
    TIE_LIMIT = 512,
    OPEN_FLOW_LIMIT = 1 << 18,
    NO_ANCHOR = -1
};

struct tied_record {
    struct record record;
    int anchor; /* of a flow: the index of the record that it is to follow */
    bool is_handed_on;
};

struct binding {
    const struct import *import;
    const struct nesting *nesting;
    record_taker *take;
    void *context;
    struct map open_flows; /* those with an implicit start: their new ids, by the given ones */
    uint64_t implicit_starts;
    int count, flow_count;
    struct tied_record tied[TIE_LIMIT];
    struct tied_record *flows[TIE_LIMIT]; /* those of them, in the order of the file */
};

/* An id may be used again once its flow has ended, which viewers of JSON do not expect. */
static bool make_start_explicit(struct binding *binding, struct record *flow)
{
    uint64_t given_id = flow->id;

    if (binding->open_flows.count == OPEN_FLOW_LIMIT)
        map_free(&binding->open_flows);
    uint64_t *number = map_insert(&binding->open_flows, given_id);

    if (!number)
        return false;
    if (!*number) {
        *number = ++binding->implicit_starts;
        flow->tag = flow->tag == FLOW_STEP ? FLOW_START : flow->tag;
    }
    flow->id = *number;
    if (flow->tag == FLOW_END)
        map_remove(&binding->open_flows, given_id);
    return true;
}

static bool hand_on(struct binding *binding, struct tied_record *tied)
{
    if (tied->is_handed_on)
        return true;
    tied->is_handed_on = true;
    return (!tied->record.has_implicit_start || make_start_explicit(binding, &tied->record)) &&
           binding->take(binding->context, &tied->record);
}

static bool can_hold_flow(const struct record *record)
{
    return record->kind == RECORD_SLICE || (record->kind == RECORD_INSTANT && record->tag == 't');
}

/* An arrow may leave a slice at its very end, but does not arrive there. A GPU profiler's arrows
 * lie at the starts of their slices, however its file has been sorted since. */
static bool belongs_to_earlier_slice(const struct binding *binding, const struct record *flow,
                                     const struct record *starting)
{
    enum site_kind kind = process_meaning(&binding->import->catalog.names, starting->site).kind;
    bool arrives = flow->tag != FLOW_START && !flow->has_implicit_start;

    return !kind_is_gpu_work(kind) && kind != KIND_LAUNCH &&
           nesting_has_open_slice(binding->nesting, flow->track, flow->time_ns + arrives);
}

/* That is the last one before it in the file. With none, the flow belongs to a slice that began
 * earlier, or failing that to the innermost that begins now. */
static int anchor_of(const struct binding *binding, const struct record *flow)
{
    int last = NO_ANCHOR, innermost = NO_ANCHOR;

    for (int i = 0; i < binding->count; i++) {
        const struct record *other = &binding->tied[i].record;

        if (other->track != flow->track || !can_hold_flow(other))
            continue;
        if (other->kind == RECORD_SLICE)
            innermost = i;
        if (other->order < flow->order &&
            (last == NO_ANCHOR || other->order > binding->tied[last].record.order))
            last = i;
    }
    if (last != NO_ANCHOR || innermost == NO_ANCHOR || flow->tag == FLOW_END_AT_NEXT)
        return last;
    return belongs_to_earlier_slice(binding, flow, &binding->tied[innermost].record) ? NO_ANCHOR
                                                                                     : innermost;
}

/* Hands on the records of the flow's track up to its anchor, and the flows of those before that. */
static bool reach_anchor(struct binding *binding, const struct tied_record *flow)
{
    struct tied_record *const *flows = binding->flows;

    for (int i = 0; i <= flow->anchor; i++) {
        struct tied_record *tied = &binding->tied[i];

        if (tied->record.track != flow->record.track || tied->record.kind == RECORD_FLOW ||
            tied->is_handed_on)
            continue;
        for (int k = 0; k < binding->flow_count; k++)
            if (flows[k]->record.track == flow->record.track && flows[k]->anchor < i &&
                !hand_on(binding, flows[k]))
                return false;
        if (!hand_on(binding, tied))
            return false;
    }
    return true;
}

/* Flows keep the file's order where they can, since an end before its start is lost. */
static bool release_ties(struct binding *binding)
{
    struct tied_record **flows = binding->flows;

    for (struct tied_record *tied = binding->tied; tied < binding->tied + binding->count; tied++) {
        if (tied->record.kind != RECORD_FLOW)
            continue;
        int place = binding->flow_count++;

        for (; place && flows[place - 1]->record.order > tied->record.order; place--)
            flows[place] = flows[place - 1];
        flows[place] = tied;
        tied->anchor = anchor_of(binding, &tied->record);
    }
    for (int i = 0; i < binding->flow_count; i++)
        if (!reach_anchor(binding, flows[i]) || !hand_on(binding, flows[i]))
            return false;
    for (int i = 0; i < binding->count; i++)
        if (!hand_on(binding, &binding->tied[i]))
            return false;
    binding->count = binding->flow_count = 0;
    return true;
}

static bool take_record(void *context, const struct record *record)
{
    struct binding *binding = context;

    if (binding->count &&
        (!binding->import->is_of_file || binding->count == TIE_LIMIT ||
         binding->tied[0].record.time_ns != record->time_ns) &&
        !release_ties(binding))
        return false;
    binding->tied[binding->count++] = (struct tied_record){.record = *record};
    return true;
}

bool drain_with_bound_flows(struct import *import, const struct nesting *nesting,
                            record_taker *take, void *context)
{
    struct binding *binding = calloc(1, sizeof *binding);

    if (!binding)
        return false;
    binding->nesting = nesting;
    binding->take = take;
    binding->context = context;
    binding->import = import;
    bool drained = sorter_drain(&import->whole, take_record, binding) && release_ties(binding);

    map_free(&binding->open_flows);
    free(binding);
    return drained;
}
