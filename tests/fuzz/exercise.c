#include "exercise.h"

#include "status/diagnosis.h"
#include "trace/pipeline/pipeline.h"
#include "trace/team/thread_team.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int scratch_file(void)
{
    static int fd = -1;

    if (fd < 0)
        fd = memfd_create("input", 0);
    if (ftruncate(fd, 0) != 0)
        abort();
    return fd;
}

static void run_status(struct reader **readers, size_t count)
{
    struct job_status job = {.ranks = calloc(FUZZED_RANK_LIMIT, sizeof *job.ranks),
                             .world_size = FUZZED_RANK_LIMIT};
    struct wait_graph graph = {0};
    struct diagnosis diagnosis = {0};

    for (size_t i = 0; i < count; i++)
        job.ranks[readers[i]->process.rank].reader = readers[i];
    if (!job_status_read(&job) || !wait_graph_build(&graph, &job) || !diagnose(&graph, &diagnosis))
        abort();
    ARRAY_FREE(diagnosis.culprits);
    wait_graph_free(&graph);
    job_status_free(&job);
}

static void run_pipeline(struct team *team, void *input)
{
    struct summary summary = {0};
    char error[ERROR_SIZE];

    if (!pipeline_run(team, input, &summary, error)) {
        fprintf(stderr, "%s\n", error);
        abort();
    }
}

void exercise(struct reader **readers, size_t count, size_t choice)
{
    int32_t members[FUZZED_RANK_LIMIT];
    char path[64];
    struct pipeline_input input = {
        .readers = readers, .reader_count = count, .output_path = path, .id = "", .layout = ""};

    if (!count)
        return;
    snprintf(path, sizeof path, "/dev/shm/rankweave-fuzz-%d.%s", (int)getpid(),
             choice & 1 ? "rwv" : "json");
    if (choice & 2)
        input.selection = (struct selection){.from_ns = 100000, .to_ns = 300000000};
    for (int32_t rank = 0; rank < FUZZED_RANK_LIMIT; rank++)
        members[rank] = -1;
    for (size_t i = 0; i < count; i++)
        members[readers[i]->process.rank] = 0;
    input.reference_rank = readers[0]->process.rank;

    run_status(readers, count);
    for (size_t i = 0; i < count; i++)
        readers[i]->rewind(readers[i]);
    IGNORE(thread_team_run(
        &(struct team){.size = 1, .world_size = FUZZED_RANK_LIMIT, .member_of_rank = members},
        run_pipeline, &input));
    unlink(path);
    for (size_t i = 0; i < count; i++)
        readers[i]->close(readers[i]);
}
