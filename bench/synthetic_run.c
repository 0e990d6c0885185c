/* synthetic_run RANKS STEPS OUTPUT: writes the trace of a simulated job. In each step a rank has
 * two spans, passes a message round the ring, and joins an allreduce. Rank 1 is slow. */
#include "base/compiler.h"
#include "base/hash.h"
#include "trace/model/names.h"
#include "trace/pipeline/pipeline.h"
#include "trace/team/thread_team.h"

#include <stdio.h>
#include <string.h>

enum site_number {
    FORWARD,
    BACKWARD,
    SEND,
    RECEIVE,
    ALLREDUCE
};

enum {
    STEP_LENGTH_NS = 100000,
    EVENTS_PER_STEP = 12
};

struct simulated_rank {
    struct reader reader;
    int64_t step;
};

static int32_t ranks;
static int64_t steps;

static int64_t end_of_work_ns(int32_t rank, int64_t step)
{
    return step * STEP_LENGTH_NS + (rank == 1 ? 80000 : 50000) +
           (int64_t)(hash_add((uint64_t)rank, (uint64_t)step) % 5000);
}

static struct event *add_slice(struct event *at, enum site_number site, int64_t begin_ns,
                               int64_t end_ns, const struct event *inside)
{
    uint16_t flags = site >= SEND ? EVENT_IS_MPI_TIME : 0;

    *at = event_at(begin_ns, 0, EVENT_BEGIN);
    at->site = site;
    at++->flags = flags;
    if (inside)
        *at++ = *inside;
    *at = inside ? *inside : event_at(0, 0, EVENT_END);
    *at = (struct event){.time_ns = end_ns,
                         .bytes = at->bytes,
                         .peer = at->peer,
                         .tag = at->tag,
                         .comm = site >= SEND,
                         .kind = EVENT_END,
                         .flags = flags};
    return at + 1;
}

static struct event message(enum event_kind kind, int64_t time_ns, int32_t peer, int32_t sender,
                            int64_t step)
{
    return (struct event){.time_ns = time_ns,
                          .bytes = 4096,
                          .peer = peer,
                          .comm = 1,
                          .flow = (uint64_t)(1 + sender + step * ranks),
                          .kind = (uint16_t)kind};
}

static size_t read_step(struct reader *reader, struct event *events, size_t room)
{
    int64_t step = ((struct simulated_rank *)reader)->step++, start_ns = step * STEP_LENGTH_NS;
    int32_t rank = reader->process.rank, left = (rank + ranks - 1) % ranks;
    int64_t work_ns = end_of_work_ns(rank, step), sent_ns = end_of_work_ns(left, step) + 102;
    int64_t received_ns = MAX(work_ns, sent_ns) + 2000;
    struct event send = message(EVENT_SEND, work_ns + 102, (rank + 1) % ranks, rank, step);
    struct event receive = message(EVENT_RECEIVE, received_ns, left, left, step), *at = events;

    if (step >= steps || room < EVENTS_PER_STEP)
        return 0;
    receive.sent_ns = sent_ns;
    receive.flags = EVENT_HAS_ARROW;
    at = add_slice(at, FORWARD, start_ns + 100, start_ns + 20000, NULL);
    at = add_slice(at, BACKWARD, start_ns + 20100, work_ns, NULL);
    at = add_slice(at, SEND, work_ns + 100, work_ns + 500, &send);
    at = add_slice(at, RECEIVE, work_ns + 600, received_ns + 2, &receive);
    at = add_slice(at, ALLREDUCE, received_ns + 100, start_ns + STEP_LENGTH_NS - 5000, NULL);
    at[-1].flags |= EVENT_IS_COLLECTIVE;
    at[-1].ordinal = (uint64_t)step;
    at[-1].bytes = 8;
    return (size_t)(at - events);
}

static bool describe(struct process *process, int32_t rank)
{
    static const char *const names[] = {"forward", "backward", "MPI_Send", "MPI_Recv",
                                        "MPI_Allreduce"};
    bool described = ARRAY_EXTEND(process->threads, 1) && ARRAY_EXTEND(process->comms, 2);

    process->rank = rank;
    process->world_size = ranks;
    process->is_final = process->finished = true;
    process->end_ns = steps * STEP_LENGTH_NS;
    memset(process->outcome.coordinates, 0xff, sizeof process->outcome.coordinates);
    for (uint32_t site = 0; described && site < COUNT_OF(names); site++) {
        described = process_set_site(
            process, site, (const char *[]){names[site], site >= SEND ? "mpi" : "span", "", ""}, 0);
        if (described && site >= SEND)
            process->sites.items[site].meaning = meaning_of_mpi_function(names[site]);
    }
    if (described)
        process->comms.items[1] = (struct comm){.id = COMM_ID_WORLD, .own_rank = rank};
    return described;
}

static void write_trace(struct team *team, void *input)
{
    struct summary summary;
    char error[ERROR_SIZE];

    if (!pipeline_run(team, input, &summary, error)) {
        notice("%s", error);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    ranks = (int32_t)strtol(argv[1], NULL, 10);
    steps = strtol(argv[2], NULL, 10);
    struct simulated_rank *simulated = calloc((size_t)ranks, sizeof *simulated);
    struct reader **readers = calloc((size_t)ranks, sizeof(struct reader *));
    int32_t *members = calloc((size_t)ranks, sizeof *members);
    for (int32_t rank = 0; rank < ranks; rank++) {
        if (!simulated || !readers || !members || !describe(&simulated[rank].reader.process, rank))
            return 1;
        readers[rank] = &simulated[rank].reader;
        readers[rank]->read = read_step;
    }
    return !thread_team_run(
        &(struct team){.size = 1, .world_size = ranks, .member_of_rank = members}, write_trace,
        &(struct pipeline_input){readers, (size_t)ranks, .output_path = argv[3], .id = "",
                                 .layout = ""});
}
