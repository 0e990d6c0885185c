#include "trace/pipeline/matcher.h"

#include "support/check.h"
#include "support/seeded.h"

enum {
    CHANNELS = 5,
    MESSAGES = 300
};

/* The naive model: every message has a fixed number on its channel. */
struct model_channel {
    int sent, received;
    bool is_received[MESSAGES];
};

static struct half half_of(int channel, int number, bool is_receive)
{
    return (struct half){number, (uint64_t)(channel * MESSAGES + number) * 2 + is_receive};
}

static uint64_t key_of(int channel)
{
    return channel_key(7, channel / 2, channel % 2, false);
}

static void send_next(struct matcher *matcher, struct model_channel *model, int channel)
{
    int number = model->sent++;
    struct half other = {0};
    enum match_result result =
        matcher_add_send(matcher, key_of(channel), half_of(channel, number, false), &other);

    CHECK_EQ(result, model->is_received[number] ? MATCH_FOUND : MATCH_WAITING);
    if (result == MATCH_FOUND)
        CHECK_EQ(other.token, half_of(channel, number, true).token);
}

static void complete_any_receive(struct matcher *matcher, struct model_channel *model, int channel)
{
    int overtaken = (int)random_below(4) % (MESSAGES - model->received++), number = 0;
    struct half other = {0};

    for (int open = 0; model->is_received[number] || open++ < overtaken;)
        number++;
    model->is_received[number] = true;
    enum match_result result = matcher_add_receive(matcher, key_of(channel), (uint64_t)overtaken,
                                                   half_of(channel, number, true), &other);
    CHECK_EQ(result, number < model->sent ? MATCH_FOUND : MATCH_WAITING);
    if (result == MATCH_FOUND)
        CHECK_EQ(other.token, half_of(channel, number, false).token);
}

static void test_agrees_with_naive_model(uint64_t seed)
{
    struct model_channel models[CHANNELS] = {0};
    struct matcher matcher = {0};

    random_seed(seed);
    for (int left = 2 * CHANNELS * MESSAGES; left; left--) {
        int channel;
        bool sends;
        do {
            channel = (int)random_below(CHANNELS);
            sends = random_below(2);
        } while ((sends ? models[channel].sent : models[channel].received) == MESSAGES);
        (sends ? send_next : complete_any_receive)(&matcher, &models[channel], channel);
    }
    CHECK_EQ(matcher.waiting_sends, 0);
    CHECK_EQ(matcher.waiting_receives, 0);
    CHECK_EQ(matcher.channel_by_key.count, 0);
    matcher_free(&matcher);
}

static void test_memory_is_reused(void)
{
    struct matcher matcher = {0};
    struct half other;

    for (int32_t tag = 0; tag < 10000; tag++) {
        uint64_t key = channel_key(1, 0, tag, false);
        CHECK_EQ(matcher_add_send(&matcher, key, (struct half){0, 1}, &other), MATCH_WAITING);
        CHECK_EQ(matcher_add_receive(&matcher, key, 0, (struct half){1, 2}, &other), MATCH_FOUND);
    }
    CHECK(matcher.channels.count <= 2 && matcher.places.count <= 2);
    matcher_free(&matcher);
}

static void test_every_part_of_a_channel_counts(void)
{
    uint64_t key = channel_key(1, 2, 3, false);

    CHECK(key != channel_key(2, 2, 3, false));
    CHECK(key != channel_key(1, 3, 2, false));
    CHECK(key != channel_key(1, 2, 4, false));
    CHECK(key != channel_key(1, 2, 3, true));
}

static void test_forgets_only_silent_channels(void)
{
    struct matcher matcher = {0};
    struct half other = {0};

    CHECK_EQ(matcher_add_receive(&matcher, 1, 2, (struct half){10, 1}, &other), MATCH_WAITING);
    CHECK_EQ(matcher_add_send(&matcher, 1, (struct half){5, 2}, &other), MATCH_WAITING);
    CHECK_EQ(matcher_add_receive(&matcher, 2, 0, (struct half){200, 3}, &other), MATCH_WAITING);
    CHECK_EQ(matcher_add_send(&matcher, 3, (struct half){10, 4}, &other), MATCH_WAITING);
    CHECK_EQ(matcher_forget_silent_channels(&matcher, 100), 2);
    CHECK_EQ(matcher.waiting_sends, 1);
    CHECK_EQ(matcher.waiting_receives, 1);
    CHECK_EQ(matcher_add_send(&matcher, 2, (struct half){0, 5}, &other), MATCH_FOUND);
    CHECK_EQ(other.token, 3);
    CHECK_EQ(matcher_add_receive(&matcher, 3, 0, (struct half){0, 6}, &other), MATCH_FOUND);
    CHECK_EQ(other.token, 4);
    CHECK_EQ(matcher_add_receive(&matcher, 1, 0, (struct half){0, 7}, &other), MATCH_WAITING);
    matcher_free(&matcher);
}

int main(void)
{
    for (uint64_t seed = 1; seed <= 50; seed++)
        test_agrees_with_naive_model(seed);
    test_memory_is_reused();
    test_every_part_of_a_channel_counts();
    test_forgets_only_silent_channels();
    return check_result();
}
