#include "input/spool_nccl.h"

#include "input/spool_families.h"
#include "spool/reader/reader_state.h"
#include "trace/model/nccl_functions.h"
#include "trace/sources/nccl/members.h"
#include "trace/team/thread_team.h"

static bool measure_progress(const struct inputs *set, struct nccl_progress *progress)
{
    const char *reason = NULL;

    for (size_t i = 0; !reason && i < set->ranks.count; i++)
        if (!set->ranks.items[i].reader->process.finished)
            reason = nccl_reason_for_no_times(&set->ranks.items[i].reader->process);
    if (reason && !set->is_quiet)
        notice("NCCL's operations lack GPU times: %.200s. A wait in one shows only if it is a "
               "collective that another member has not enqueued",
               reason);
    for (size_t i = 0; reason && i < set->ranks.count; i++)
        if (!nccl_progress_add(progress,
                               &((struct spool_reader *)set->ranks.items[i].reader)->file))
            return false;
    return true;
}

struct member_search {
    struct reader **readers;
    size_t count;
    bool succeeded;
};

static void search_alone(struct team *team, void *context)
{
    struct member_search *search = context;

    search->succeeded = nccl_find_members(team, search->readers, search->count);
}

static bool find_members(const struct inputs *set)
{
    struct member_search search = {calloc(set->ranks.count, sizeof(struct reader *)),
                                   set->ranks.count, false};
    int32_t *member_of_rank = malloc((size_t)set->world_size * sizeof *member_of_rank);

    if (search.readers && member_of_rank) {
        for (int32_t rank = 0; rank < set->world_size; rank++)
            member_of_rank[rank] = -1;
        for (size_t i = 0; i < set->ranks.count; i++) {
            search.readers[i] = set->ranks.items[i].reader;
            member_of_rank[search.readers[i]->process.rank] = 0;
        }
        IGNORE(thread_team_run(&(struct team){.size = 1,
                                              .world_size = set->world_size,
                                              .member_of_rank = member_of_rank},
                               search_alone, &search));
    }
    free(search.readers);
    free(member_of_rank);
    if (!search.succeeded)
        notice(OUT_OF_MEMORY);
    return search.succeeded;
}

void suggest_layout(const struct inputs *set)
{
    bool is_divided = false;

    for (size_t i = 0; i < set->ranks.count; i++) {
        const struct process *process = &set->ranks.items[i].reader->process;
        bool has_nccl = process_has_nccl(process);

        if (*process->layout || process->is_final)
            return;
        for (size_t axis = 0; axis < COUNT_OF(process->given_coordinates); axis++)
            if (process->given_coordinates[axis])
                return;
        for (size_t at = 0; has_nccl && at < process->comms.count; at++) {
            const struct comm *comm = &process->comms.items[at];
            const struct group *members = process_group(process, comm->group);

            if (comm->name && comm->id > COMM_ID_SELF)
                return;
            is_divided |= members && members->size > 1 && members->size < set->world_size;
        }
    }
    if (is_divided)
        notice("no NCCL communicator has a name, as with PyTorch 2.13 and older, so the ranks have "
               "no labels; give them with --layout, such as tp=2,dp=4");
}

bool assemble_ranks_with_nccl(struct inputs *set)
{
    struct import_space *space = import_space_new(IMPORT_MEMORY_SIZE);
    struct nccl_progress progress = {0};
    bool has_memory = space && measure_progress(set, &progress);
    bool added = has_memory && assemble_ranks(set, &(child_list){0},
                                              (struct assembly_options){SOURCE_BIT(SOURCE_NCCL),
                                                                        &progress, space});

    if (!has_memory)
        notice(OUT_OF_MEMORY);
    if (space)
        import_space_release(space);
    map_free(&progress.counts);
    return added && find_members(set);
}
