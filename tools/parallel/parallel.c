#include "parallel/parallel.h"

#include "base/hash.h"
#include "input/archives.h"
#include "mpi_commands/mpi_commands.h"
#include "parallel/remote_reader.h"
#include "parallel/shared_spools.h"
#include "parallel/shared_traces.h"

#include <stdio.h>

static const struct mpi_commands *module;

static void leave(struct unpack *letter)
{
    (void)letter;
    member.is_dismissed = true;
}

static order_handler *const handlers[ORDER_COUNT] = {
    [ORDER_GREET] = greet_leader,
    [ORDER_FIND_RUN] = find_run,
    [ORDER_LIST_SPOOLS] = list_own_spools,
    [ORDER_LOOK_AT_FILES] = look_at_files,
    [ORDER_OPEN_SPOOL] = open_spool_for_leader,
    [ORDER_TAKE_FAMILY] = take_family,
    [ORDER_ASSEMBLE] = assemble_families,
    [ORDER_LOAD_TRACE] = load_for_leader,
    [ORDER_JOIN] = join_for_leader,
    [ORDER_READ] = read_for_leader,
    [ORDER_LEARN_HOLDERS] = learn_holders,
    [ORDER_RUN_PIPELINE] = join_pipeline,
    [ORDER_OPEN_OWN_SHARE] = open_own_share,
    [ORDER_LABEL] = take_label,
    [ORDER_ANALYSE] = join_analysis,
    [ORDER_DISMISS] = leave,
};

/* Without the program's own path, which may differ between hosts. */
static uint64_t hash_of_command(void)
{
    FILE *words = fopen("/proc/self/cmdline", "re");
    uint64_t hash = hash_add_text(0, RANKWEAVE_VERSION);
    char *word = NULL;
    size_t size = 0;

    for (int i = 0; words && getdelim(&word, &size, '\0', words) > 0; i++)
        hash = i ? hash_add_text(hash, word) : hash;
    free(word);
    if (words)
        fclose(words);
    return hash;
}

enum parallel_role parallel_start(const struct selection *selection,
                                  const struct analysis_options *options)
{
    allow_most_open_files();
    if (!(module = mpi_commands_start(&member.team)))
        return PARALLEL_FAILED;
    member.mail.team = member.team;
    member.handlers = handlers;
    member.command_hash = hash_of_command();
    tasks_start(selection, options);
    if (member.team->member == 0)
        return shelves_learn_hosts() ? PARALLEL_LEADS : PARALLEL_FAILED;
    follow_orders();
    return PARALLEL_HAS_HELPED;
}

static bool add_input(struct inputs *inputs, shelf_list *shelves, const char *name)
{
    struct shelf shelf = {.first = inputs->paths.count};
    size_t shelf_count = shelves->count;

    if (!inputs->traces.options.profile_id && !is_spool(name) &&
        !shelves_add_spools(shelves, &inputs->paths, name, inputs->is_quiet))
        return false;
    if (shelves->count > shelf_count)
        return true;
    if (!inputs_add(inputs, name))
        return false;
    if (inputs->paths.count == shelf.first)
        return true;
    /* Spools that are named one after another share a shelf. */
    if (shelf_count && !shelves->items[shelf_count - 1].members.count)
        shelf.first = shelves->items[--shelves->count].first;
    shelf.end = inputs->paths.count;
    return check_memory(ARRAY_PUSH(*shelves, shelf));
}

static enum sharing share_spools(struct inputs *inputs, shelf_list *shelves)
{
    if (shelves->count == 1 && !shelves->items->members.count) {
        inputs_drop_repeated_paths(inputs);
        shelves->items->end = inputs->paths.count;
    }
    for (struct shelf *shelf = shelves->items; shelf < shelves->items + shelves->count; shelf++)
        if (!shelf->members.count && !shelf_find_members(shelf, inputs->paths.items[shelf->first],
                                                         inputs->paths.items[shelf->end - 1]))
            return SHARING_FAILED;
    return shared_spools_open(inputs, shelves);
}

static enum sharing share(struct inputs *inputs, char *const *names, int count)
{
    shelf_list shelves = {0};
    bool is_found = true;

    for (int i = 0; is_found && i < count; i++)
        is_found = add_input(inputs, &shelves, names[i]);
    enum sharing sharing = !is_found                     ? SHARING_FAILED
                           : !inputs->traces.files.count ? share_spools(inputs, &shelves)
                           : inputs->paths.count || has_archives(&inputs->traces)
                               ? SHARING_IMPOSSIBLE
                           : shared_traces_open(inputs) ? SHARING_DONE
                                                        : SHARING_FAILED;

    shelves_free(&shelves);
    inputs_sort_paths(inputs);
    return sharing;
}

bool parallel_open(struct inputs *inputs, char *const *names, int count)
{
    struct inputs unopened = *inputs;

    inputs->run_pipeline = pipeline_among_members;
    enum sharing sharing = share(inputs, names, count);
    if (sharing == SHARING_IMPOSSIBLE) {
        notice("process 0 reads this input alone, since it has %s",
               has_archives(&inputs->traces) ? "an OTF2 archive"
               : inputs->traces.files.count  ? "both spools and traces"
                                             : "workers whose ranks only NCCL tells");
        inputs_close(inputs);
        *inputs = unopened;
        return inputs_open(inputs, names, count);
    }
    return sharing == SHARING_DONE && tasks_announce_holders(inputs) &&
           (!inputs->needs_final_events || inputs->traces.files.count ||
            tasks_make_events_final(inputs));
}

void parallel_finish(void)
{
    if (!module)
        return;
    if (member.team->member == 0) {
        order_from_all(ORDER_DISMISS);
        await_replies(NULL, NULL);
    }
    team_log_traffic(member.team, "ending");
    shared_spools_free();
    inputs_close(&member.held);
    shared_traces_free();
    tasks_free();
    shelves_forget_hosts();
    mail_free(&member.mail);
    ARRAY_FREE(member.letter.bytes);
    module->finish();
}
