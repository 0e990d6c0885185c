#include "trace/pipeline/matcher.h"

#include "base/compiler.h"
#include "base/hash.h"

enum side {
    SEND,
    RECEIVE
};

/* The place of one message in its channel. It is queued on each side that has not yet come, except
 * that an overtaken one is not queued for its receive. */
struct place {
    struct half half; /* of the side that came first */
    uint32_t next[2];
    bool has[2];
};

struct channel {
    uint64_t key;
    uint32_t first[2], last[2]; /* the places that lack this side; 0 is none */
    uint32_t overtaken;         /* how many; they come before all that are queued */
};

uint64_t channel_key(uint64_t comm_id, int32_t source, int32_t tag, bool partitioned)
{
    return hash_add(hash_add(partitioned, comm_id),
                    (uint64_t)(uint32_t)source << 32 | (uint32_t)tag);
}

ALWAYS_INLINE struct channel *open_channel(struct matcher *matcher, uint64_t key)
{
    uint64_t *index = map_insert(&matcher->channel_by_key, key);

    if (!index)
        return NULL;
    if (*index)
        return &matcher->channels.items[*index];
    if (matcher->free_channel) {
        *index = matcher->free_channel;
        matcher->free_channel = matcher->channels.items[*index].last[SEND];
    } else {
        size_t end = MAX(matcher->channels.count, (size_t)1);
        if (!ARRAY_EXTEND(matcher->channels, end + 1))
            return NULL;
        *index = end;
    }
    matcher->channels.items[*index] = (struct channel){.key = key};
    return &matcher->channels.items[*index];
}

static void close_channel(struct matcher *matcher, struct channel *channel)
{
    map_remove(&matcher->channel_by_key, channel->key);
    *channel = (struct channel){.last[SEND] = matcher->free_channel};
    matcher->free_channel = (uint32_t)(channel - matcher->channels.items);
}

static void free_place(struct matcher *matcher, uint32_t index)
{
    matcher->places.items[index].next[SEND] = matcher->free_place;
    matcher->free_place = index;
}

ALWAYS_INLINE uint32_t append_place(struct matcher *matcher, struct channel *channel)
{
    uint32_t index = matcher->free_place;

    if (index) {
        matcher->free_place = matcher->places.items[index].next[SEND];
    } else {
        index = (uint32_t)MAX(matcher->places.count, (size_t)1);
        if (index == UINT32_MAX || !ARRAY_EXTEND(matcher->places, (size_t)index + 1))
            return 0;
    }
    struct place *places = matcher->places.items;
    places[index] = (struct place){0};
    for (int side = SEND; side <= RECEIVE; side++) {
        *(channel->first[side] ? &places[channel->last[side]].next[side] : &channel->first[side]) =
            index;
        channel->last[side] = index;
    }
    return index;
}

ALWAYS_INLINE uint32_t take_first_place(struct matcher *matcher, struct channel *channel,
                                        enum side side)
{
    uint32_t index = channel->first[side] ? channel->first[side] : append_place(matcher, channel);

    if (index)
        channel->first[side] = matcher->places.items[index].next[side];
    return index;
}

static uint32_t take_overtaken_place(struct matcher *matcher, struct channel *channel,
                                     uint64_t skipped)
{
    struct set_member place = {0};

    ordered_set_at(&matcher->overtaken, channel->key, skipped, &place);
    ordered_set_remove(&matcher->overtaken, channel->key, place);
    channel->overtaken--;
    return place.value;
}

/* Takes the place that comes after `skipped` others which lack their receives. */
ALWAYS_INLINE uint32_t take_place_of_receive(struct matcher *matcher, struct channel *channel,
                                             uint64_t skipped)
{
    if (skipped < channel->overtaken)
        return take_overtaken_place(matcher, channel, skipped);
    for (; channel->overtaken < skipped; channel->overtaken++) {
        struct set_member place = {matcher->overtaken_so_far++,
                                   take_first_place(matcher, channel, RECEIVE)};
        if (!place.value || !ordered_set_add(&matcher->overtaken, channel->key, place))
            return 0;
    }
    return take_first_place(matcher, channel, RECEIVE);
}

ALWAYS_INLINE enum match_result add(struct matcher *matcher, uint64_t key, enum side side,
                                    uint64_t skipped, struct half half, struct half *other)
{
    struct channel *channel = open_channel(matcher, key);
    uint32_t index = !channel       ? 0
                     : side == SEND ? take_first_place(matcher, channel, SEND)
                                    : take_place_of_receive(matcher, channel, skipped);

    if (!index)
        return MATCH_NO_MEMORY;
    struct place *place = &matcher->places.items[index];
    if (!place->has[!side]) {
        place->has[side] = true;
        place->half = half;
        ++*(side == SEND ? &matcher->waiting_sends : &matcher->waiting_receives);
        return MATCH_WAITING;
    }
    *other = place->half;
    --*(side == SEND ? &matcher->waiting_receives : &matcher->waiting_sends);
    free_place(matcher, index);
    if (!channel->first[SEND] && !channel->first[RECEIVE] && !channel->overtaken)
        close_channel(matcher, channel);
    return MATCH_FOUND;
}

enum match_result matcher_add_send(struct matcher *matcher, uint64_t key, struct half send,
                                   struct half *receive)
{
    return add(matcher, key, SEND, 0, send, receive);
}

enum match_result matcher_add_receive(struct matcher *matcher, uint64_t key, uint64_t overtaken,
                                      struct half receive, struct half *send)
{
    return add(matcher, key, RECEIVE, overtaken, receive, send);
}

uint64_t matcher_forget_silent_channels(struct matcher *matcher, int64_t time_ns)
{
    struct place *places = matcher->places.items;
    uint64_t receives = 0, sends = 0;

    for (size_t i = 1; i < matcher->channels.count; i++) {
        struct channel *channel = &matcher->channels.items[i];
        uint32_t oldest = channel->first[SEND];
        while (oldest && !places[oldest].has[RECEIVE])
            oldest = places[oldest].next[SEND];
        if (!oldest || places[oldest].half.time_ns >= time_ns)
            continue;
        /* Places that lack both sides are freed with those that lack their sends. */
        while (channel->overtaken || channel->first[RECEIVE]) {
            uint32_t at = take_place_of_receive(matcher, channel, 0);
            if (places[at].has[SEND]) {
                sends++;
                free_place(matcher, at);
            }
        }
        for (uint32_t at = channel->first[SEND], next; at; at = next) {
            next = places[at].next[SEND];
            receives += places[at].has[RECEIVE];
            free_place(matcher, at);
        }
        close_channel(matcher, channel);
    }
    matcher->waiting_sends -= sends;
    matcher->waiting_receives -= receives;
    return sends + receives;
}

void matcher_free(struct matcher *matcher)
{
    map_free(&matcher->channel_by_key);
    ARRAY_FREE(matcher->channels);
    ARRAY_FREE(matcher->places);
    ordered_sets_free(&matcher->overtaken);
    *matcher = (struct matcher){0};
}
