#include "parallel/shared_spools.h"

#include "input/spool_runs.h"
#include "input/spool_set.h"
#include "parallel/remote_reader.h"
#include "trace/sources/nccl/nccl_reader.h"
#include "trace/symbols/symbols.h"

#include <string.h>
#include <unistd.h>

/* A member's spools that are open but part of no rank yet, and their places there by number. */
static ARRAY(struct input_rank) described;
static struct map places;
static child_list children;

static struct input_rank open_spool(const char *path, char error[ERROR_SIZE])
{
    path_list *paths = &member.held.paths;
    struct input_rank spool = {.fd = -1};

    *error = '\0';
    if (!check_memory(path_list_add(paths, path)))
        return spool;
    spool.path = paths->items[paths->count - 1];
    spool_open(&spool, START_AT_OLDEST, error);
    if (!spool.reader && spool.fd >= 0)
        close(spool.fd);
    return spool;
}

static void close_spool(const struct input_rank *spool)
{
    if (spool->reader) {
        spool->reader->close(spool->reader);
        close(spool->fd);
    }
}

void open_spool_for_leader(struct unpack *letter)
{
    char error[ERROR_SIZE];
    uint64_t file = unpack_number(letter), *place = map_insert(&places, file);
    struct input_rank spool = open_spool(unpack_text(letter), error);

    if (!check_memory(place && ARRAY_PUSH(described, spool))) {
        close_spool(&spool);
        return;
    }
    *place = described.count - 1;
    pack_number(&member.letter, file);
    pack_text(&member.letter, spool.reader ? NULL : error);
    if (spool.reader) {
        pack_number(&member.letter, spool_has_nccl(spool.reader));
        describe_reader(spool.reader);
    }
    reply();
}

struct survey {
    struct inputs *inputs;
    char **problems;        /* by file */
    struct map nccl_counts; /* by the rank that the launcher gave */
    bool shares_nccl_rank, has_comms, has_torch;
};

static void take_description(void *context, struct unpack *letter)
{
    struct survey *survey = context;
    uint64_t file = unpack_number(letter);

    survey->problems[file] = unpack_text_copy(letter);
    if (letter->at == letter->end)
        return;
    bool has_nccl = unpack_number(letter);
    struct remote_reader *remote = remote_reader_new(letter);
    if (!remote)
        return;
    const struct process *process = &remote->reader.process;
    uint64_t *count = has_nccl ? map_insert(&survey->nccl_counts, (uint32_t)process->rank) : NULL;

    remote->file = file;
    survey->inputs->ranks.items[file].reader = &remote->reader;
    survey->shares_nccl_rank |= has_nccl && check_memory(count) && (*count)++;
    survey->has_comms |= process->comms.count > 0;
    survey->has_torch |= process_calls(process, LIBRARY_TORCH);
}

static bool describe_all(struct survey *survey, const shelf_list *shelves)
{
    struct inputs *inputs = survey->inputs;
    size_t count = inputs->paths.count;

    survey->problems = calloc(count, sizeof *survey->problems);
    if (!check_memory(survey->problems && ARRAY_EXTEND(inputs->ranks, count)))
        return false;
    for (const struct shelf *shelf = shelves->items; shelf < shelves->items + shelves->count;
         shelf++)
        for (size_t file = shelf->first; file < shelf->end; file++) {
            pack_number(&member.letter, file);
            pack_text(&member.letter, inputs->paths.items[file]);
            order(shelf_member_for(shelf, file), ORDER_OPEN_SPOOL);
        }
    bool is_described = await_replies(take_description, survey);

    inputs->ranks.count = 0;
    for (size_t file = 0; file < count; file++) {
        struct input_rank spool = {inputs->paths.items[file], -1, inputs->ranks.items[file].reader};

        if (spool.reader)
            inputs->ranks.items[inputs->ranks.count++] = spool;
        if (survey->problems[file])
            notice("skipping %s: %s", spool.path, survey->problems[file]);
        inputs->skipped_some |= !spool.reader;
        free(survey->problems[file]);
    }
    if (is_described && !inputs->ranks.count)
        notice("found nothing that can be read");
    return is_described && inputs->ranks.count;
}

static void pack_spool(const struct input_rank *spool)
{
    pack_number(&member.letter, remote_of(spool->reader)->file);
    pack_text(&member.letter, spool->path);
    pack_head(&member.letter, &spool->reader->process);
}

/* A child may have been described by another member of the host. */
static struct input_rank unpack_spool(struct unpack *letter)
{
    const uint64_t *place = map_find(&places, unpack_number(letter));
    const char *path = unpack_text(letter);
    char error[ERROR_SIZE] = "";
    struct input_rank spool = place ? described.items[*place] : open_spool(path, error);

    if (place)
        described.items[*place].reader = NULL;
    if (spool.reader)
        unpack_head(letter, &spool.reader->process);
    else
        fail_here("cannot read %s: %s", path, error);
    return spool;
}

void take_family(struct unpack *letter)
{
    struct input_rank first = unpack_spool(letter);

    if (!first.reader || !check_memory(ARRAY_PUSH(member.held.ranks, first))) {
        close_spool(&first);
        return;
    }
    while (letter->at < letter->end && !member.mail.failed_here) {
        struct child_spool child = {unpack_spool(letter), first.reader};

        if (!child.input.reader || !check_memory(ARRAY_PUSH(children, child)))
            close_spool(&child.input);
    }
}

void shared_spools_free(void)
{
    for (size_t i = 0; i < described.count; i++)
        close_spool(&described.items[i]);
    ARRAY_FREE(described);
    map_free(&places);
    close_children(&children);
}

void assemble_families(struct unpack *letter)
{
    struct inputs *held = &member.held;

    (void)letter;
    if (check_memory(count_unrecorded_children(held)) &&
        !assemble_ranks(held, &children, (struct assembly_options){.sources = ALL_SOURCES}))
        fail_here("its spools could not be assembled");
    symbols_close_files();
    shared_spools_free();
    for (size_t i = 0; !member.mail.failed_here && i < held->ranks.count; i++)
        reply_with_rank(held->ranks.items[i].reader);
}

static bool hand_out_families(struct inputs *inputs, child_list *all_children)
{
    sort_children(all_children);
    for (size_t i = 0, next = 0; i < inputs->ranks.count; i++) {
        const struct input_rank *rank = &inputs->ranks.items[i];

        pack_spool(rank);
        while (next < all_children->count && all_children->items[next].leader == rank->reader)
            pack_spool(&all_children->items[next++].input);
        order(remote_of(rank->reader)->holder, ORDER_TAKE_FAMILY);
    }
    order_from_all(ORDER_ASSEMBLE);
    return await_replies(renew_rank, inputs);
}

enum sharing shared_spools_open(struct inputs *inputs, const shelf_list *shelves)
{
    struct moment now = moment_now();
    struct survey survey = {.inputs = inputs};
    child_list all_children = {0};
    bool is_open = describe_all(&survey, shelves);

    free(survey.problems);
    map_free(&survey.nccl_counts);
    if (is_open && survey.shares_nccl_rank && !survey.has_comms && !survey.has_torch)
        return SHARING_IMPOSSIBLE;
    is_open = is_open &&
              check_memory((inputs->names_spools || keep_newest_run(inputs)) &&
                           (!survey.has_torch || number_workers(inputs))) &&
              spool_set_place(inputs, &all_children, &now) &&
              hand_out_families(inputs, &all_children);
    close_children(&all_children);
    return is_open ? SHARING_DONE : SHARING_FAILED;
}
