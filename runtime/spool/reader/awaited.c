#include "spool/reader/awaited.h"

#include "spool/reader/request_digest.h"
#include "spool/reader/roles.h"

struct search {
    awaited_list *list;
    struct call_decoder *decoder;
    bool is_guess;
};

static void add(struct search *search, struct event event)
{
    event.flags = search->is_guess ? EVENT_UNCERTAIN : 0;
    if (process_comm(search->decoder->process, event.comm))
        search->decoder->out_of_memory |= !ARRAY_PUSH(*search->list, event);
}

static void add_message(struct search *search, enum event_kind kind,
                        const struct envelope *envelope)
{
    const struct call_decoder *decoder = search->decoder;
    struct event event = event_at(decoder->time_ns, decoder->thread, kind);

    event.comm = envelope->comm;
    event.peer = process_world_rank(decoder->process, envelope->comm, envelope->peer);
    event.tag = envelope->tag;
    if (event.peer != UNKNOWN || envelope->peer == PEER_ANY)
        add(search, event);
}

/* `round` is that of a persistent collective, or 0. */
static void add_by_role(struct search *search, uint32_t role, const struct envelope *envelope,
                        uint32_t round)
{
    if (receives(role) || plans_receive(role) || role == ROLE_PROBE) {
        add_message(search, EVENT_AWAIT_RECEIVE, envelope);
    } else if (sends(role) || plans_send(role)) {
        add_message(search, EVENT_AWAIT_SEND, envelope);
    } else if (is_collective(role)) {
        struct event event =
            event_at(search->decoder->time_ns, search->decoder->thread, EVENT_AWAIT_COLLECTIVE);

        event.comm = envelope->comm;
        event.ordinal = round * PERSISTENT_ROUND + (uint32_t)envelope->tag;
        add(search, event);
    }
}

static void add_request(struct search *search, const struct request *request)
{
    if (!request || !request->active || request->role == ROLE_MATCH)
        return;
    const struct comm *comm = process_comm(search->decoder->process, request->envelope.comm);

    if (comm && comm->kind == COMM_OF_WINDOW)
        add_message(search, EVENT_AWAIT_SEND, &request->envelope);
    else
        add_by_role(search, request->role, &request->envelope, request->rounds);
}

/* Without a digest, or one that makes sense, it may be any request that is open. */
static void add_requests(struct search *search, const struct wide *digest)
{
    struct requests *requests = &search->decoder->requests;
    request_list list = {0};

    if (!digest)
        requests_list_all(requests, &list);
    search->is_guess = !digest || !requests_with_digest(requests, wide_value(*digest), &list);
    for (size_t i = 0; i < list.count; i++)
        add_request(search, list.items[i]);
    ARRAY_FREE(list);
}

static void add_polled(struct search *search, const struct polled *polled)
{
    struct envelope envelope = {polled->comm, PEER_ANY, TAG_ANY, false};

    if (polled->form == POLLED_UNKNOWN || polled->form == POLLED_REQUESTS) {
        add_requests(search, polled->form && !polled->varies ? &polled->digest : NULL);
        return;
    }
    if (polled->form == POLLED_MESSAGE && !polled->varies)
        envelope = (struct envelope){polled->comm, polled->peer, polled->tag, false};
    search->is_guess = polled->varies;
    add_message(search, EVENT_AWAIT_RECEIVE, &envelope);
}

void awaited_find(awaited_list *list, struct call_decoder *decoder, const struct open_call *call,
                  const struct polled *runs, size_t run_count)
{
    struct search search = {list, decoder, false};

    if (!call) {
        for (size_t i = 0; i < run_count; i++)
            add_polled(&search, &runs[i]);
    } else if (call->role != ROLE_WAIT) {
        struct envelope envelope = receiving_envelope_of(call);

        add_by_role(&search, call->role, &envelope, 0);
    } else if (call->awaited_count) {
        for (size_t i = 0; i < call->awaited_count; i++)
            add_request(&search, requests_find(&decoder->requests, &call->awaited[i]));
    } else {
        add_requests(&search, call->awaits_many ? &call->awaited[0].handle : NULL);
    }
}
