#include "query/analysis_threads.h"

#include "trace/team/parallel.h"
#include "trace/team/thread_team.h"

/* Lets tests choose the size of the team. */
#define MEMBERS_VARIABLE "RANKWEAVE_PRIVATE_MEMBERS"

struct team_task {
    const struct run *run;
    const struct analysis_options *options;
    /* Member 0's results */
    struct analysis *analysis;
    char error[ERROR_SIZE];
    bool is_done;
};

static size_t first_rank_of(const struct run *run, const struct team *team, int32_t member)
{
    return run->ranks.count * (size_t)member / (size_t)team->size;
}

static void run_member(struct team *team, void *context)
{
    struct team_task *task = context;
    struct run share = *task->run;
    size_t first = first_rank_of(task->run, team, team->member);
    struct analysis unused;
    char error[ERROR_SIZE];

    share.ranks.items += first;
    share.ranks.count = first_rank_of(task->run, team, team->member + 1) - first;
    if (team->member == 0) {
        task->is_done = analysis_run(task->analysis, team, &share, task->options, task->error);
    } else {
        IGNORE(analysis_run(&unused, team, &share, task->options, error));
        analysis_free(&unused);
    }
}

static int32_t wanted_members(const struct run *run)
{
    long chosen = strtol(getenv(MEMBERS_VARIABLE) ?: "", NULL, 10);

    return chosen > 0 ? (int32_t)MIN(chosen, RANK_LIMIT) : useful_threads(run->ranks.count);
}

/* If the threads cannot be started, it tries with fewer. */
static void run_team(struct team_task *task, int32_t *member_of_rank)
{
    const struct run *run = task->run;
    struct team team = {.world_size = run->world_size, .member_of_rank = member_of_rank};

    for (int32_t rank = 0; rank < run->world_size; rank++)
        member_of_rank[rank] = -1;
    for (team.size = wanted_members(run); team.size; team.size /= 2) {
        for (int32_t member = 0; member < team.size; member++)
            for (size_t i = first_rank_of(run, &team, member);
                 i < first_rank_of(run, &team, member + 1); i++)
                member_of_rank[run->ranks.items[i].process->rank] = member;
        if (thread_team_run(&team, run_member, task))
            return;
    }
}

bool analyse_on_threads(struct analysis *analysis, const struct run *run,
                        const struct analysis_options *options)
{
    struct team_task task = {run, options, analysis, .error = OUT_OF_MEMORY};
    int32_t *member_of_rank = calloc((size_t)run->world_size, sizeof *member_of_rank);

    *analysis = (struct analysis){0};
    if (member_of_rank)
        run_team(&task, member_of_rank);
    free(member_of_rank);
    if (!task.is_done)
        notice("%s; cut a piece with 'rankweave merge --from TIME --to TIME'", task.error);
    return task.is_done;
}
