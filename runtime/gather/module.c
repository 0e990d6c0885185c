#include "modules/gather_module.h"

#include "base/files.h"
#include "closing/closing_verdict.h"
#include "closing/host_names.h"
#include "gather/increment.h"
#include "spool/reader/spool_reader.h"
#include "trace/assembly/assembly.h"
#include "trace/assembly/unordered_events.h"
#include "trace/assembly/workers.h"
#include "trace/pipeline/pipeline.h"
#include "trace/symbols/symbols.h"
#include "trace/team/thread_team.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool complete_process(struct process *process, const struct gather_request *request)
{
    process->finished = true;
    process->dropped += request->dropped;
    if (!request->team)
        return true;
    process->rank = request->team->member;
    process->world_size = request->team->world_size;
    process->clock_id = request->clock_id;
    process->clock_owner = request->clock_owner;
    process->calibration = request->calibration;
    snprintf(process->host, sizeof process->host, "%s", request->host);
    snprintf(process->id, sizeof process->id, "%s", request->id);
    process->markers.count = 0;
    for (size_t i = 0; i < request->marker_count; i++)
        if (!ARRAY_PUSH(process->markers, request->markers[i]))
            return false;
    return true;
}

struct gathering {
    const struct gather_request *request;
    reader_list ranks; /* in order; empty after a failure */
    ARRAY(int) child_fds;
    struct closing_plan plan;
    enum gather_result result;
};

static void close_readers(const reader_list *readers, size_t first)
{
    for (size_t i = first; i < readers->count; i++)
        readers->items[i]->close(readers->items[i]);
}

/* A child's spool that is gone is no loss. Only the spools that are still to be read stay open,
 * since the program's limit on open files is not ours to raise. */
static bool open_children(struct gathering *gathering, reader_list *family)
{
    const struct gather_request *request = gathering->request;
    char error[ERROR_SIZE];

    for (size_t i = 0; i < request->child_count; i++) {
        if (!ARRAY_RESERVE(gathering->child_fds, i + 1) || !ARRAY_RESERVE(*family, i + 2))
            return false;
        int fd = open(request->child_paths[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0 && errno == ENOENT)
            continue;
        snprintf(error, sizeof error, "%s", strerror(errno));
        struct reader *child = fd >= 0 ? spool_reader_open(fd, START_AT_OLDEST, error) : NULL;
        if (!child) {
            notice("cannot read %s: %s", request->child_paths[i], error);
            if (fd >= 0)
                close(fd);
            return false;
        }
        bool is_leader = child->process.system_id == family->items[0]->process.system_id;
        if (is_leader)
            child->close(child);
        else
            family->items[family->count++] = child;
        if (!is_leader && spool_reader_needs_file(child))
            gathering->child_fds.items[gathering->child_fds.count++] = fd;
        else
            close(fd);
    }
    return true;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct process *a = &(*(struct reader *const *)left)->process;
    const struct process *b = &(*(struct reader *const *)right)->process;

    return COMPARE(a->rank, b->rank)
               ?: COMPARE(b->leads_family, a->leads_family)
               ?: COMPARE(a->calibration.first_ns, b->calibration.first_ns);
}

/* A family without MPI is one rank, unless it has workers. Leaves it in order of rank, with each
 * leader before its children. */
static bool number_family(reader_list *family)
{
    struct process *head = &family->items[0]->process;
    bool has_workers;

    if (!workers_become_ranks(family->items, family->count, &has_workers))
        return false;
    if (has_workers)
        qsort(family->items, family->count, sizeof(struct reader *), compare_ranks);
    for (size_t i = 0; i < family->count; i++) {
        struct process *process = &family->items[i]->process;

        process->rank = MAX(MIN(has_workers ? process->rank : head->rank, RANK_LIMIT - 1), 0);
        process->world_size = MAX(MIN(head->world_size, RANK_LIMIT), process->rank + 1);
        process->clock_owner = family->items[0]->process.rank;
        if (strcmp(process->clock_name, head->clock_name) == 0)
            process->calibration = head->calibration;
    }
    return true;
}

/* Takes over the family's readers, even if it fails. */
static bool assemble_ranks(struct gathering *gathering, const reader_list *family,
                           char error[ERROR_SIZE])
{
    size_t first = 0, end = 0;
    bool assembled = ARRAY_RESERVE(gathering->ranks, family->count);

    for (; assembled && first < family->count; first = end) {
        while (end < family->count &&
               (gathering->request->team ||
                family->items[end]->process.rank == family->items[first]->process.rank))
            end++;
        struct reader *rank =
            assemble_rank(family->items + first, end - first,
                          (struct assembly_options){.sources = ALL_SOURCES}, error);
        if ((assembled = rank))
            gathering->ranks.items[gathering->ranks.count++] = rank;
    }
    close_readers(family, first);
    return assembled;
}

/* Leaves the family empty after a failure. */
static void open_family(struct gathering *gathering, reader_list *family, char error[ERROR_SIZE])
{
    const struct gather_request *request = gathering->request;
    struct reader *own = spool_reader_open(request->spool_fd, START_AT_OLDEST, error);

    if (!own)
        return;
    snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    if (!ARRAY_PUSH(*family, own)) {
        own->close(own);
    } else if (!complete_process(&own->process, request) || !open_children(gathering, family) ||
               (!request->team && !number_family(family))) {
        close_readers(family, 0);
        family->count = 0;
    }
}

static bool make_plan(struct gathering *gathering, const reader_list *family)
{
    const struct gather_request *request = gathering->request;
    struct team *team = request->team;

    gathering->plan = (struct closing_plan){request->gather_limit_bytes ?: UINT64_MAX,
                                            request->wants_verdict && team && team->size > 1,
                                            .cores = request->cores};
    if (!team)
        return !request->gather_limit_bytes ||
               closing_plan_make(&gathering->plan, &(struct team)TEAM_OF_ONE(1), family);
    if (!closing_plan_make(&gathering->plan, team, family))
        return false;
    /* The ranks that read one clock are those of a host. */
    host_names_fetch(team, request->clock_owner, family);
    return true;
}

static void open_ranks(struct gathering *gathering)
{
    const struct gather_request *request = gathering->request;
    char error[ERROR_SIZE];
    reader_list family = {0};

    open_family(gathering, &family, error);
    if (!make_plan(gathering, &family)) {
        close_readers(&family, 0);
    } else if (family.count && !assemble_ranks(gathering, &family, error)) {
        close_readers(&gathering->ranks, 0);
        gathering->ranks.count = 0;
    }
    if (!gathering->ranks.count && strcmp(error, OUT_OF_MEMORY) != 0)
        notice("rank %d cannot read its spool: %s", request->team ? request->team->member : 0,
               error);
    ARRAY_FREE(family);
}

static void run_pipeline(struct team *team, void *context)
{
    struct gathering *gathering = context;
    const struct gather_request *request = gathering->request;
    struct reader *none = NULL, **readers = gathering->ranks.count ? gathering->ranks.items : &none;
    char error[ERROR_SIZE];
    struct excerpt excerpt;
    struct pipeline_input input = {
        .excerpt = closing_verdict_prepare(&excerpt, &gathering->plan),
        .id = request->team ? request->id : gathering->ranks.items[0]->process.id,
        .readers = readers,
        .reader_count = MAX(gathering->ranks.count, 1),
        .output_path = request->output_path,
        .keeps_existing = request->keeps_existing,
        .written_path = request->written_path,
        .ends_job = true,
        .output_fd = request->output_fd,
        .format = request->format,
        .as_array = request->as_array,
        .layout = request->team ? request->layout : gathering->ranks.items[0]->process.layout,
        .reference_rank = request->team ? 0 : gathering->ranks.items[0]->process.rank,
    };
    struct summary summary = {0};
    bool written = pipeline_run(team, &input, &summary, error);
    int64_t is_too_large = request->output_path && summary_is_too_large_to_view(&summary);

    if (team->member == 0 && !written)
        notice("%s", error);
    else if (team->member == 0 && request->output_path && (!request->is_quiet || is_too_large))
        summary_print(&summary, path_from_here(request->written_path),
                      path_from_here(request->spool_folder), notice);
    team_exchange(team, &(struct exchange){.values = &is_too_large, .value_count = 1});
    closing_verdict_give(team, input.excerpt, &gathering->plan,
                         written && request->output_path ? path_from_here(request->written_path)
                                                         : NULL);
    gathering->result = !written                                       ? GATHER_FAILED
                        : is_too_large || gathering->plan.is_shortened ? GATHER_KEEPS_SPOOLS
                                                                       : GATHER_DONE;
}

static void run_alone(struct gathering *gathering)
{
    const struct process *process = &gathering->ranks.items[gathering->ranks.count - 1]->process;
    int32_t *member_of_rank = malloc((size_t)process->world_size * sizeof *member_of_rank);

    for (int32_t rank = 0; member_of_rank && rank < process->world_size; rank++)
        member_of_rank[rank] = -1;
    for (size_t i = 0; member_of_rank && i < gathering->ranks.count; i++)
        member_of_rank[gathering->ranks.items[i]->process.rank] = 0;
    if (member_of_rank)
        IGNORE(thread_team_run(&(struct team){.size = 1,
                                              .world_size = process->world_size,
                                              .member_of_rank = member_of_rank},
                               run_pipeline, gathering));
    free(member_of_rank);
}

static enum gather_result gather(const struct gather_request *request)
{
    struct gathering gathering = {.request = request, .result = GATHER_FAILED};

    if (request->team && request->team->member != 0)
        symbols_keep_quiet();
    open_ranks(&gathering);
    symbols_close_files();
    if (request->team)
        run_pipeline(request->team, &gathering);
    else if (gathering.ranks.count)
        run_alone(&gathering);
    close_readers(&gathering.ranks, 0);
    ARRAY_FREE(gathering.ranks);
    for (size_t i = 0; i < gathering.child_fds.count; i++)
        close(gathering.child_fds.items[i]);
    ARRAY_FREE(gathering.child_fds);
    symbols_close_files();
    return gathering.result;
}

const struct gather_module gather_module = {
    .gather = gather,
    .check_events = added_events_check,
    .increment_open = increment_open,
    .increment_is_alive = increment_is_alive,
    .increment_write = increment_write,
    .increment_confirm = increment_confirm,
    .increment_free = increment_free,
};
