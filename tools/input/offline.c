#include "input/offline.h"

#include "base/files.h"
#include "closing/closing_verdict.h"
#include "terminal/progress.h"
#include "trace/team/parallel.h"
#include "trace/team/thread_team.h"

struct offline {
    struct pipeline_input all;       /* with every reader */
    const struct closing_plan *plan; /* or NULL */
    const char *spool_folder;
    struct summary *summary;
    char error[ERROR_SIZE];
    bool written;
};

static size_t first_reader_of(const struct offline *offline, const struct team *team,
                              int32_t member)
{
    return offline->all.reader_count * (size_t)member / (size_t)team->size;
}

static void run_member(struct team *team, void *context)
{
    struct offline *offline = context;
    struct pipeline_input share = offline->all;
    size_t first = first_reader_of(offline, team, team->member);
    struct summary summary = {0};
    struct excerpt excerpt;
    char error[ERROR_SIZE];

    share.readers += first;
    share.reader_count = first_reader_of(offline, team, team->member + 1) - first;
    share.excerpt = offline->plan ? closing_verdict_prepare(&excerpt, offline->plan) : NULL;
    bool leads = team->member == 0;
    bool written = pipeline_run(team, &share, leads ? offline->summary : &summary,
                                leads ? offline->error : error);
    if (leads)
        offline->written = written;
    if (!offline->plan)
        return;
    const char *path = written ? path_from_here(share.written_path) : NULL;
    if (leads && written) {
        progress_clear();
        summary_print(offline->summary, path, path_from_here(offline->spool_folder), notice);
    }
    closing_verdict_give(team, share.excerpt, offline->plan, path);
}

static void run_team(struct offline *offline, int32_t world_size, int32_t *member_of_rank)
{
    struct team team = {.world_size = world_size, .member_of_rank = member_of_rank};

    for (int32_t rank = 0; rank < world_size; rank++)
        member_of_rank[rank] = -1;
    team.size = useful_threads(offline->all.reader_count);
    for (; team.size; team.size /= 2) {
        int32_t member = 0;

        for (size_t i = 0; i < offline->all.reader_count; i++) {
            member += i == first_reader_of(offline, &team, member + 1);
            member_of_rank[offline->all.readers[i]->process.rank] = member;
        }
        if (thread_team_run(&team, run_member, offline))
            return;
    }
}

static void show_writing(double done)
{
    progress_show("writing", done);
}

static void show_reading(double done)
{
    progress_show("reading", done);
}

bool run_offline(const struct inputs *inputs, struct pipeline_input request,
                 struct summary *summary)
{
    return close_job_offline(inputs, request, NULL, summary);
}

bool close_job_offline(const struct inputs *inputs, struct pipeline_input request,
                       const char *spool_folder, struct summary *summary)
{
    struct offline offline = {.plan = inputs->plan,
                              .spool_folder = spool_folder,
                              .summary = summary,
                              .error = OUT_OF_MEMORY};
    int32_t *member_of_rank = calloc((size_t)inputs->world_size, sizeof *member_of_rank);

    request.reader_count = inputs->ranks.count;
    request.readers = calloc(request.reader_count, sizeof(struct reader *));
    request.has_spare_cores = spare_cores_per_thread(request.reader_count);
    request.reference_rank = inputs->reference_rank;
    request.layout_ranks = inputs->layout_ranks;
    request.overrides_labels = request.layout;
    if (progress_is_shown())
        request.show_progress = request.output_path ? show_writing : show_reading;
    request.id = inputs->ranks.items[0].reader->process.id;
    if (!request.layout)
        request.layout = inputs->ranks.items[0].reader->process.layout;
    for (size_t i = 0; request.readers && i < request.reader_count; i++)
        request.readers[i] = inputs->ranks.items[i].reader;
    offline.all = request;
    *summary = (struct summary){0};
    if (inputs->run_pipeline)
        offline.written = inputs->run_pipeline(&request, summary, offline.error);
    else if (request.readers && member_of_rank)
        run_team(&offline, inputs->world_size, member_of_rank);
    progress_clear();
    if (!offline.written && *offline.error)
        notice("%s", offline.error);
    free(request.readers);
    free(member_of_rank);
    return offline.written;
}
