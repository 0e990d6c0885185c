#include "parallel/tasks.h"

#include "base/files.h"
#include "closing/own_share.h"
#include "input/offline.h"
#include "parallel/remote_reader.h"
#include "trace/model/nccl_functions.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static struct {
    const struct selection *selection;
    const struct analysis_options *options;
    ARRAY(int32_t) member_of_rank;
    struct excerpt excerpt;
    struct own_share share;
    struct run run;
} own = {.excerpt.fd = -1};

/* What the leader's caller has given, and gets. */
static struct {
    struct inputs *inputs;
    bool keeps_shares, is_done;
    const struct pipeline_input *request;
    struct summary *summary;
    struct analysis *analysis;
    char error[ERROR_SIZE];
} lead;

void tasks_start(const struct selection *selection, const struct analysis_options *options)
{
    own.selection = selection;
    own.options = options;
}

static int32_t usual_holder(int32_t rank, int32_t world_size)
{
    return (int32_t)portion_holding((size_t)rank, (size_t)world_size, (size_t)member.team->size);
}

/* Only what differs from an even deal is sent, since every member gets it. */
bool tasks_announce_holders(struct inputs *inputs)
{
    lead.inputs = inputs;
    PACK(&member.letter, inputs->world_size);
    for (int32_t rank = 0, next = 0; rank < inputs->world_size; rank++) {
        const struct reader *reader =
            (size_t)next < inputs->ranks.count ? inputs->ranks.items[next].reader : NULL;
        int32_t holder = reader && reader->process.rank == rank ? remote_of(reader)->holder : -1;

        next += holder >= 0;
        if (holder != usual_holder(rank, inputs->world_size)) {
            PACK(&member.letter, rank);
            PACK(&member.letter, holder);
        }
    }
    order_from_all(ORDER_LEARN_HOLDERS);
    return await_replies(NULL, NULL);
}

void learn_holders(struct unpack *letter)
{
    struct team *team = member.team;
    int32_t rank;

    UNPACK(letter, team->world_size);
    if (!check_memory(ARRAY_EXTEND(own.member_of_rank, (size_t)team->world_size)))
        return;
    for (rank = 0; rank < team->world_size; rank++)
        own.member_of_rank.items[rank] = usual_holder(rank, team->world_size);
    while (letter->at < letter->end) {
        UNPACK(letter, rank);
        UNPACK(letter, own.member_of_rank.items[rank]);
    }
    team->member_of_rank = own.member_of_rank.items;
    team_log_traffic(team, "opening");
}

/* Reading finds damage, and the members of NCCL's communicators. */
static void reply_with_news(void)
{
    for (size_t i = 0; i < member.held.ranks.count; i++) {
        const struct reader *reader = member.held.ranks.items[i].reader;

        if (reader->process.damaged_blocks ||
            (!reader->process.is_final && process_has_nccl(&reader->process)))
            reply_with_rank(reader);
    }
}

static int create_temporary(void)
{
    int fd = file_create_temporary();

    if (fd < 0)
        fail_here("cannot make a temporary file in %s: %s", temporary_folder(), strerror(errno));
    return fd;
}

bool pipeline_among_members(const struct pipeline_input *request, struct summary *summary,
                            char error[ERROR_SIZE])
{
    lead.request = request;
    lead.summary = summary;
    lead.is_done = false;
    PACK(&member.letter, *request);
    pack_text(&member.letter, request->output_path);
    pack_text(&member.letter, request->id);
    pack_text(&member.letter, request->layout);
    pack_number(&member.letter, lead.keeps_shares);
    order_from_all(ORDER_RUN_PIPELINE);
    bool is_well = await_replies(renew_rank, lead.inputs);

    memcpy(error, lead.error, ERROR_SIZE);
    return is_well && lead.is_done;
}

static struct pipeline_input unpack_request(struct unpack *letter)
{
    struct pipeline_input input;

    UNPACK(letter, input);
    input.output_path = unpack_text(letter);
    input.id = unpack_text(letter);
    input.layout = unpack_text(letter);
    input.selection = own.selection ? *own.selection : (struct selection){0};
    input.written_path = NULL;
    input.top_level_members = input.metadata_members = NULL;
    input.show_progress = NULL;
    return member.team->member ? input : *lead.request;
}

void join_pipeline(struct unpack *letter)
{
    struct pipeline_input input = unpack_request(letter);
    bool leads = member.team->member == 0;
    struct summary unused;

    input.has_spare_cores = false;
    input.reader_count = member.held.ranks.count;
    input.readers = calloc(input.reader_count + 1, sizeof(struct reader *));
    for (size_t i = 0; check_memory(input.readers) && i < input.reader_count; i++)
        input.readers[i] = member.held.ranks.items[i].reader;
    if (unpack_number(letter)) {
        own.excerpt.fd = create_temporary();
        input.excerpt = &own.excerpt;
    }
    if (mail_all_are_well(&member.mail)) {
        lead.is_done =
            pipeline_run(member.team, &input, leads ? lead.summary : &unused, lead.error);
        reply_with_news();
    }
    free(input.readers);
}

void open_own_share(struct unpack *letter)
{
    struct inputs *held = &member.held;

    (void)letter;
    inputs_close(held);
    *held = (struct inputs){0};
    if (!own_share_open(&own.share, &own.excerpt)) {
        fail_here("cannot keep its part of the trace in %s, which may be full", temporary_folder());
        return;
    }
    for (size_t i = 0; i < own.share.readers.count; i++) {
        struct reader **reader = &own.share.readers.items[i];

        if (!check_memory(ARRAY_PUSH(held->ranks, (struct input_rank){"", -1, *reader})))
            return;
        reply_with_rank(*reader);
        *reader = NULL;
    }
}

bool tasks_make_events_final(struct inputs *inputs)
{
    struct pipeline_input request = {.output_fd = create_temporary()};
    struct summary summary;

    lead.keeps_shares = true;
    bool is_made = request.output_fd >= 0 && run_offline(inputs, request, &summary);
    if (request.output_fd >= 0)
        close(request.output_fd);
    if (!is_made)
        return false;
    inputs->skipped_some = !inputs_are_intact(inputs);
    inputs->layout_ranks = inputs->world_size;
    order_from_all(ORDER_OPEN_OWN_SHARE);
    return await_replies(renew_rank, inputs);
}

void take_label(struct unpack *letter)
{
    struct run_rank rank;

    UNPACK(letter, rank);
    rank.reader = member.held.ranks.items[own.run.ranks.count].reader;
    rank.process = &rank.reader->process;
    rank.reader->rewind(rank.reader);
    check_memory(ARRAY_PUSH(own.run.ranks, rank));
}

bool analyse_among_members(struct analysis *analysis, const struct run *run,
                           const struct analysis_options *options)
{
    *analysis = (struct analysis){0};
    lead.analysis = analysis;
    lead.is_done = false;
    for (size_t i = 0; i < run->ranks.count; i++) {
        PACK(&member.letter, run->ranks.items[i]);
        order(remote_of(run->ranks.items[i].reader)->holder, ORDER_LABEL);
    }
    if (!await_replies(NULL, NULL))
        return false;
    PACK(&member.letter, *options);
    PACK(&member.letter, run->clock_error_ns);
    order_from_all(ORDER_ANALYSE);
    if (!await_replies(renew_rank, lead.inputs))
        return false;
    for (size_t i = 0; i < run->ranks.count; i++)
        run->ranks.items[i].reader->rewind(run->ranks.items[i].reader);
    if (!lead.is_done)
        notice("%s; use more processes or hosts", lead.error);
    return lead.is_done;
}

void join_analysis(struct unpack *letter)
{
    bool leads = member.team->member == 0;
    struct analysis_options options;
    struct analysis unused = {0};

    UNPACK(letter, options);
    UNPACK(letter, own.run.clock_error_ns);
    options.patterns = own.options->patterns;
    if (options.what_ifs.count)
        options.what_ifs = own.options->what_ifs;
    own.run.world_size = member.team->world_size;
    lead.is_done =
        analysis_run(leads ? lead.analysis : &unused, member.team, &own.run, &options, lead.error);
    analysis_free(&unused);
    ARRAY_FREE(own.run.ranks);
    reply_with_news();
}

void tasks_free(void)
{
    own_share_close(&own.share);
    if (own.excerpt.fd >= 0)
        close(own.excerpt.fd);
    ARRAY_FREE(own.member_of_rank);
    ARRAY_FREE(own.run.ranks);
}
