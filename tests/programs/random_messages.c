/* random_messages SEED ROUNDS [THREADS]: a random, valid MPI program that keeps a ledger.
 *
 * In each round all ranks draw the same communicator and list of messages. Each rank then draws
 * for itself how to send, receive and complete them, in ways that cannot deadlock. */
#include "ledger.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANK_LIMIT = 16,
    THREAD_LIMIT = 8,
    MESSAGE_LIMIT = 160,
    PENDING_LIMIT = 3 * MESSAGE_LIMIT,
    LINGERING_LIMIT = 24,
    COMM_LIMIT = 5,
    TAGS = 3,
    SHORT_WORDS = 8,
    LONG_WORDS = 1500 /* too long to be sent eagerly */
};

/* The parties are world ranks. */
struct message {
    int from, to, tag;
};

struct envelope {
    int source, tag;
};

struct operation {
    int64_t *buffer;
    bool is_unseen_receive;
    bool is_persistent;
};

struct pending {
    MPI_Request requests[PENDING_LIMIT];
    struct operation operations[PENDING_LIMIT];
    int count;
};

struct player {
    int number;
    uint64_t common_random, own_random;
    MPI_Comm base, ring, comms[COMM_LIMIT];
    struct pending pending, lingering;
    struct message messages[MESSAGE_LIMIT];
    int message_count;
    bool posts_all_early[RANK_LIMIT];
    int64_t abandoned[2][64]; /* the buffers of freed requests */
};

static int rank, size, rounds, thread_count;

static int draw(uint64_t *state, int limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((*state >> 33) % (uint64_t)limit);
}

#define COMMON(limit) draw(&player->common_random, limit)
#define OWN(limit) draw(&player->own_random, limit)

static MPI_Request *add_operation(struct pending *pending, struct operation operation)
{
    pending->operations[pending->count] = operation;
    return &pending->requests[pending->count++];
}

static int64_t *new_buffer(void)
{
    int64_t *buffer = malloc(LONG_WORDS * sizeof *buffer);

    memset(buffer, 0, SHORT_WORDS * sizeof *buffer);
    return buffer;
}

static void maybe_pause(struct player *player)
{
    if (thread_count == 1 && OWN(ledger_is_paused ? 10 : 200) == 0) {
        ledger_is_paused = !ledger_is_paused;
        MPI_Pcontrol(!ledger_is_paused);
    }
}

/* Completion. */

static void note_completion(struct operation *operation, const char *function)
{
    /* The buffer of a cancelled receive stays zero. */
    if (operation->is_unseen_receive && operation->buffer[0])
        ledger_received(function, operation->buffer[0]);
    operation->is_unseen_receive = false;
}

static void retire(struct pending *pending, const int *indices, int count, const char *function)
{
    int kept = 0;

    for (int i = 0; i < count; i++) {
        struct operation *operation = &pending->operations[indices[i]];
        note_completion(operation, function);
        if (operation->is_persistent)
            MPI_Request_free(&pending->requests[indices[i]]);
        free(operation->buffer);
        operation->buffer = NULL;
    }
    for (int i = 0; i < pending->count; i++) {
        if (pending->operations[i].buffer) {
            pending->requests[kept] = pending->requests[i];
            pending->operations[kept++] = pending->operations[i];
        }
    }
    pending->count = kept;
}

/* Calls a random member of the Wait and Test families on a random stretch of the requests. */
static void complete_some(struct player *player, struct pending *pending)
{
    static const char *const names[] = {"MPI_Wait",     "MPI_Test",    "MPI_Waitall",
                                        "MPI_Testall",  "MPI_Waitany", "MPI_Testany",
                                        "MPI_Waitsome", "MPI_Testsome"};
    MPI_Status room[PENDING_LIMIT], *statuses = OWN(2) ? room : MPI_STATUSES_IGNORE;
    int first = OWN(pending->count), count = 1 + OWN(pending->count - first), way = OWN(9);
    int indices[PENDING_LIMIT], flag = 1, done = 1;
    MPI_Request *requests = pending->requests + first;

    if (count > 4 && OWN(4))
        count = 4;
    for (int i = 0; i < count; i++)
        indices[i] = i;
    maybe_pause(player);
    if (way == 0)
        MPI_Wait(requests, statuses);
    else if (way == 1)
        MPI_Test(requests, &flag, statuses);
    else if (way == 2)
        MPI_Waitall(done = count, requests, statuses);
    else if (way == 3)
        MPI_Testall(done = count, requests, &flag, statuses);
    else if (way == 4)
        MPI_Waitany(count, requests, indices, statuses);
    else if (way == 5)
        MPI_Testany(count, requests, indices, &flag, statuses);
    else if (way == 6)
        MPI_Waitsome(count, requests, &done, indices, statuses);
    else if (way == 7)
        MPI_Testsome(count, requests, &done, indices, statuses);
    else
        MPI_Request_get_status(*requests, &flag, statuses);

    for (int i = 0; flag && i < done; i++)
        indices[i] += first;
    if (!flag || !done)
        sched_yield();
    else if (way == 8)
        note_completion(&pending->operations[first], "MPI_Request_get_status");
    else
        retire(pending, indices, done, names[way]);
}

/* Yields while it waits, since there may be more ranks than cores. */
static void meet(MPI_Comm comm)
{
    MPI_Request request;
    int done = 0;

    MPI_Ibarrier(comm, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done)
        sched_yield();
}

/* Sending. */

#define NAMED(function)     \
    {                       \
#function, function \
    }

static void send_message(struct player *player, MPI_Comm comm, int to, int tag, bool is_awaited)
{
    /* Without a posted receive, only MPI_Bsend may block, and no send may be a ready one. */
    static const struct {
        const char *name;
        __typeof__(&MPI_Send) call;
    } blocking[] = {NAMED(MPI_Bsend), NAMED(MPI_Send), NAMED(MPI_Ssend), NAMED(MPI_Rsend)};
    static const struct {
        const char *name;
        __typeof__(&MPI_Isend) call;
    } started[] = {NAMED(MPI_Isend),      NAMED(MPI_Issend),     NAMED(MPI_Ibsend),
                   NAMED(MPI_Send_init),  NAMED(MPI_Ssend_init), NAMED(MPI_Bsend_init),
                   NAMED(MPI_Rsend_init), NAMED(MPI_Irsend)};
    int64_t *buffer = new_buffer();
    int words = OWN(30) ? 1 + OWN(SHORT_WORDS) : LONG_WORDS;

    buffer[0] = ledger_new_id();
    maybe_pause(player);
    if (OWN(4) == 0) {
        int mode = is_awaited ? OWN(4) : 0;
        blocking[mode].call(buffer, words, MPI_INT64_T, to, tag, comm);
        ledger_sent(blocking[mode].name, buffer[0]);
        free(buffer);
        return;
    }
    int mode = OWN(2) ? 0 : OWN(is_awaited ? 8 : 6);
    bool is_persistent = strstr(started[mode].name, "_init");
    MPI_Request *request =
        add_operation(&player->pending, (struct operation){buffer, false, is_persistent});
    started[mode].call(buffer, words, MPI_INT64_T, to, tag, comm, request);
    if (is_persistent)
        MPI_Start(request);
    ledger_sent(is_persistent ? "MPI_Start" : started[mode].name, buffer[0]);
}

/* Receiving. */

static MPI_Request *post(struct player *player, struct pending *pending, MPI_Comm comm,
                         struct envelope wanted)
{
    struct operation operation = {new_buffer(), true, OWN(5) == 0};
    MPI_Request *request = add_operation(pending, operation);

    maybe_pause(player);
    (operation.is_persistent ? MPI_Recv_init : MPI_Irecv)(operation.buffer, LONG_WORDS, MPI_INT64_T,
                                                          wanted.source, wanted.tag, comm, request);
    if (operation.is_persistent)
        MPI_Startall(1, request);
    return request;
}

static void collect(struct player *player, MPI_Message *message)
{
    int64_t *buffer = new_buffer();

    if (OWN(2)) {
        MPI_Imrecv(buffer, LONG_WORDS, MPI_INT64_T, message,
                   add_operation(&player->pending, (struct operation){buffer, true, false}));
        return;
    }
    MPI_Mrecv(buffer, LONG_WORDS, MPI_INT64_T, message, MPI_STATUS_IGNORE);
    ledger_received("MPI_Mrecv", buffer[0]);
    free(buffer);
}

static void receive_late(struct player *player, MPI_Comm comm, const struct envelope *wanted,
                         int count)
{
    MPI_Message matched[MESSAGE_LIMIT];
    int64_t buffer[LONG_WORDS];
    int matched_count = 0;

    for (const struct envelope *next = wanted; next < wanted + count; next++) {
        int way = OWN(5), found = 0;
        if (way == 0) {
            post(player, &player->pending, comm, *next);
        } else if (way == 1) {
            MPI_Mprobe(next->source, next->tag, comm, &matched[matched_count++], MPI_STATUS_IGNORE);
        } else if (way == 2) {
            for (; !found; sched_yield())
                MPI_Improbe(next->source, next->tag, comm, &found, &matched[matched_count],
                            MPI_STATUS_IGNORE);
            matched_count++;
        } else {
            if (way == 3)
                MPI_Probe(next->source, next->tag, comm, MPI_STATUS_IGNORE);
            MPI_Recv(buffer, LONG_WORDS, MPI_INT64_T, next->source, next->tag, comm,
                     MPI_STATUS_IGNORE);
            ledger_received("MPI_Recv", buffer[0]);
        }
    }
    while (matched_count) {
        int chosen = OWN(matched_count);
        collect(player, &matched[chosen]);
        matched[chosen] = matched[--matched_count];
    }
}

/* The receives for this rank's messages, such that every order of arrival satisfies them all. */
static int plan_receives(struct player *player, const int *address_of, struct envelope *wanted)
{
    int count = 0, style = OWN(3);

    for (int i = 0; i < player->message_count; i++)
        if (player->messages[i].to == rank)
            wanted[count++] =
                (struct envelope){address_of[player->messages[i].from], player->messages[i].tag};
    /* In the order of sending, any of them may leave the tag open. */
    for (int i = 0; style == 0 && i < count; i++)
        if (OWN(2))
            wanted[i].tag = MPI_ANY_TAG;
    if (style == 0)
        return count;
    /* In any other order, wildcards have to come after all exact ones. */
    for (int i = count - 1; i > 0; i--) {
        int other = OWN(i + 1);
        struct envelope kept = wanted[i];
        wanted[i] = wanted[other];
        wanted[other] = kept;
    }
    for (int i = OWN(count + 1); i < count; i++)
        wanted[i] = (struct envelope){MPI_ANY_SOURCE, style == 1 ? wanted[i].tag : MPI_ANY_TAG};
    return count;
}

/* Communicators. */

static MPI_Comm make_comm(struct player *player)
{
    int way = size > 1 ? COMMON(6) : 0, side[RANK_LIMIT], key = 0, other_leader = 0;
    MPI_Comm made, half, across;
    MPI_Request request;

    for (int i = 0; i < size; i++) {
        int drawn_key = COMMON(size);
        side[i] = i < 2 ? i : COMMON(2);
        key = i == rank ? drawn_key : key;
    }
    if (way == 0) {
        MPI_Comm_dup(player->base, &made);
    } else if (way == 1) {
        MPI_Comm_idup(player->base, &made, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (way <= 3) {
        MPI_Comm_split(player->base, way == 2 ? side[rank] : 0, key, &made);
    } else {
        other_leader = !side[rank];
        MPI_Comm_split(player->base, side[rank], rank, &half);
        MPI_Intercomm_create(half, 0, player->base, other_leader, player->number, &across);
        MPI_Comm_free(&half);
        if (way == 4)
            return across;
        MPI_Intercomm_merge(across, !side[rank], &made);
        MPI_Comm_free(&across);
    }
    return made;
}

/* How this rank addresses each world rank on `comm`, or MPI_UNDEFINED. */
static void find_addresses(MPI_Comm comm, int *address_of)
{
    int ranks[RANK_LIMIT], is_inter;
    MPI_Group world, peers;

    for (int i = 0; i < size; i++)
        ranks[i] = i;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &peers);
    MPI_Group_translate_ranks(world, size, ranks, peers, address_of);
    MPI_Group_free(&world);
    MPI_Group_free(&peers);
}

/* Leaves out the messages that the communicator cannot carry, which both parties can tell. */
static void plan_messages(struct player *player, const int *address_of)
{
    player->message_count = 0;
    for (int left = COMMON(MESSAGE_LIMIT); left > 0; left--) {
        struct message message;
        message.from = COMMON(size);
        message.to = COMMON(size);
        message.tag = COMMON(TAGS);
        if (address_of[message.from == rank ? message.to : message.from] != MPI_UNDEFINED)
            player->messages[player->message_count++] = message;
    }
    for (int i = 0; i < size; i++)
        player->posts_all_early[i] = COMMON(2);
}

static void exchange_messages(struct player *player)
{
    MPI_Comm *comm = &player->comms[COMMON(COMM_LIMIT)];
    struct envelope wanted[MESSAGE_LIMIT];
    int address_of[RANK_LIMIT];

    if (*comm == MPI_COMM_NULL)
        *comm = make_comm(player);
    find_addresses(*comm, address_of);
    plan_messages(player, address_of);
    int count = plan_receives(player, address_of, wanted);
    int early = player->posts_all_early[rank] ? count : OWN(count + 1);

    for (int i = 0; i < early; i++) {
        /* Nothing is sent before all have met, so this one is sure to be cancelled. */
        if (OWN(10) == 0)
            MPI_Cancel(post(player, &player->pending, *comm, wanted[i]));
        post(player, &player->pending, *comm, wanted[i]);
    }
    meet(player->base);
    for (const struct message *next = player->messages;
         next < player->messages + player->message_count; next++)
        if (next->from == rank)
            send_message(player, *comm, address_of[next->to], next->tag,
                         player->posts_all_early[next->to]);
    receive_late(player, *comm, wanted + early, count - early);
    while (player->pending.count)
        complete_some(player, &player->pending);
    if (COMMON(8) == 0)
        MPI_Comm_free(comm);
}

/* One long-lived channel to the next rank, on which receives stay open for many rounds. */
static void pass_around_ring(struct player *player, int round)
{
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, way = COMMON(5), cancelled;
    struct envelope wanted = {OWN(2) ? previous : MPI_ANY_SOURCE, OWN(2) ? 0 : MPI_ANY_TAG};
    int64_t *outgoing = &player->abandoned[0][round % 64], incoming;
    MPI_Request request;
    MPI_Status status;

    *outgoing = ledger_new_id();
    if (way == 0) {
        ledger_sent("MPI_Sendrecv", *outgoing);
        MPI_Sendrecv(outgoing, 1, MPI_INT64_T, next, 0, &incoming, 1, MPI_INT64_T, wanted.source,
                     wanted.tag, player->ring, MPI_STATUS_IGNORE);
        ledger_received("MPI_Sendrecv", incoming);
        return;
    }
    MPI_Isend(outgoing, 1, MPI_INT64_T, next, 0, player->ring, &request);
    ledger_sent("MPI_Isend", *outgoing);
    MPI_Request_free(&request);
    if (way == 1) {
        MPI_Irecv(&player->abandoned[1][round % 64], 1, MPI_INT64_T, previous, 0, player->ring,
                  &request);
        MPI_Request_free(&request);
        incoming = ledger_new_id();
        ledger_sent("MPI_Sendrecv_replace", incoming);
        MPI_Sendrecv_replace(&incoming, 1, MPI_INT64_T, next, 0, wanted.source, wanted.tag,
                             player->ring, &status);
        ledger_received("MPI_Sendrecv_replace", incoming);
    } else if (way == 2) {
        /* This wish races with the message. */
        MPI_Irecv(&incoming, 1, MPI_INT64_T, wanted.source, wanted.tag, player->ring, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        if (cancelled)
            MPI_Recv(&incoming, 1, MPI_INT64_T, previous, 0, player->ring, &status);
        ledger_received(cancelled ? "MPI_Recv" : "MPI_Wait", incoming);
    } else {
        post(player, &player->lingering, player->ring, wanted);
    }
    while (player->lingering.count > LINGERING_LIMIT)
        complete_some(player, &player->lingering);
}

static void *play(void *argument)
{
    struct player *player = argument;

    for (int i = 0; i < COMM_LIMIT; i++)
        player->comms[i] = MPI_COMM_NULL;
    for (int round = 0; round < rounds; round++) {
        exchange_messages(player);
        pass_around_ring(player, round);
    }
    while (player->lingering.count)
        complete_some(player, &player->lingering);
    meet(player->base);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct player players[THREAD_LIMIT];
    static char send_space[16 << 20];
    pthread_t threads[THREAD_LIMIT];
    uint64_t seed = strtoull(argv[1], NULL, 10);
    int provided;

    rounds = atoi(argv[2]);
    thread_count = argc > 3 ? atoi(argv[3]) : 1;
    MPI_Init_thread(&argc, &argv, thread_count > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Buffer_attach(send_space, sizeof send_space);
    ledger_start();
    for (int i = 0; i < thread_count; i++) {
        players[i].number = i;
        players[i].common_random = (seed * THREAD_LIMIT + (uint64_t)i) * 0x9e3779b97f4a7c15;
        players[i].own_random =
            (players[i].common_random + 1 + (uint64_t)rank) * 0xd1342543de82ef95;
        MPI_Comm_dup(MPI_COMM_WORLD, &players[i].base);
        MPI_Comm_dup(MPI_COMM_WORLD, &players[i].ring);
    }
    for (int i = 1; i < thread_count; i++)
        pthread_create(&threads[i], NULL, play, &players[i]);
    play(&players[0]);
    for (int i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
