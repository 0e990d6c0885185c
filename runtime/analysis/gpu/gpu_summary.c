#include "analysis/gpu/gpu_summary.h"

#include <string.h>

enum letter_kind {
    LETTER_TIMES,
    LETTER_KERNEL,
    LETTER_COLLECTIVES
};

struct times_letter {
    int32_t rank;
    struct gpu_times times;
};

struct kernel_letter {
    struct kernel_total total;
    char name[];
};

/* Their common name follows them. */
struct collectives_letter {
    size_t count;
    struct gpu_collective collectives[];
};

struct summary_gathering {
    struct mail *mail;
    const struct blame *blame;
    struct gpu_summary *summary;
};

static bool add_kernel(struct gpu_summary *summary, const char *name, struct kernel_total total)
{
    struct string_entry *entry = string_table_add(&summary->names, total.class + 1, name);

    if (!entry ||
        (!entry->value &&
         !ARRAY_PUSH(summary->kernels, (struct named_kernel){entry->text, {.class = total.class}})))
        return false;
    entry->value = entry->value ?: summary->kernels.count;
    struct kernel_total *sum = &summary->kernels.items[entry->value - 1].total;

    sum->count += total.count;
    sum->total_ns = saturated_sum(sum->total_ns, total.total_ns);
    sum->max_ns = MAX(sum->max_ns, total.max_ns);
    return true;
}

/* Each member first adds up its own ranks' kernels, whose names are long and mostly the same. */
static void send_ranks(struct gpu_summary *summary, const struct gpu_kernels *kernels)
{
    const struct run *run = kernels->timelines->run;
    struct mail *mail = kernels->timelines->mail;

    for (size_t i = 0; i < run->ranks.count; i++) {
        const struct activity *activity = &kernels->activities[i];
        const struct process *process = run->ranks.items[i].process;

        MAIL_SEND(mail, 0, LETTER_TIMES, struct times_letter, process->rank, activity->times);
        for (size_t site = 0; site < activity->sites.count; site++)
            if (activity->sites.items[site].count)
                mail_check(mail, add_kernel(summary, site_name(&process->sites.items[site]),
                                            activity->sites.items[site]));
    }
    for (size_t i = 0; mail->team->member && i < summary->kernels.count; i++) {
        const struct named_kernel *kernel = &summary->kernels.items[i];

        mail_send_joined(mail, 0, LETTER_KERNEL, &kernel->total, sizeof kernel->total, kernel->name,
                         strlen(kernel->name) + 1);
    }
}

static void send_collectives(struct mail *mail, const struct kernel_matching *matching)
{
    const struct gpu_collective *all = matching->collectives.items;

    for (size_t first = 0, end = 1; end <= matching->collectives.count; end++) {
        if (end < matching->collectives.count && all[end].name == all[first].name)
            continue;
        size_t count = end - first, name_size = strlen(all[first].name) + 1;
        struct collectives_letter *letter = mail_write(
            mail, 0, LETTER_COLLECTIVES, sizeof *letter + count * sizeof *all + name_size);

        if (!letter)
            return;
        letter->count = count;
        memcpy(letter->collectives, all + first, count * sizeof *all);
        memcpy(letter->collectives + count, all[first].name, name_size);
        first = end;
    }
}

static void take_times(void *context, const struct letter *letter)
{
    const struct summary_gathering *gathering = context;
    const struct times_letter *sent = letter->data;

    gathering->summary->ranks[blame_index_of(gathering->blame, sent->rank)] = sent->times;
}

static void take_kernel(void *context, const struct letter *letter)
{
    const struct summary_gathering *gathering = context;
    const struct kernel_letter *sent = letter->data;

    mail_check(gathering->mail, add_kernel(gathering->summary, sent->name, sent->total));
}

static void take_collectives(void *context, const struct letter *letter)
{
    const struct summary_gathering *gathering = context;
    const struct collectives_letter *sent = letter->data;
    const char *name = string_table_intern(&gathering->summary->names,
                                           (const char *)(sent->collectives + sent->count));

    for (size_t i = 0; i < sent->count; i++) {
        struct gpu_collective collective = sent->collectives[i];

        collective.name = name;
        mail_check(gathering->mail,
                   name && ARRAY_PUSH(gathering->summary->collectives, collective));
    }
}

bool gpu_summary_gather(struct gpu_summary *summary, struct gpu_kernels *kernels,
                        const struct blame *blame)
{
    static letter_handler *const handlers[] = {[LETTER_TIMES] = take_times,
                                               [LETTER_KERNEL] = take_kernel,
                                               [LETTER_COLLECTIVES] = take_collectives};
    struct mail *mail = kernels->timelines->mail;

    if (!kernels->ranks_with_gpu)
        return true;
    if (mail->team->member == 0)
        mail_check(mail, (summary->ranks = calloc(blame->rank_count, sizeof *summary->ranks)));
    summary->unmatched_kernels = kernels->unmatched_kernels;
    summary->unmatched_reason = kernels->unmatched_reason;
    send_ranks(summary, kernels);
    send_collectives(mail, &kernels->matching);
    mail_deliver(mail, handlers, &(struct summary_gathering){mail, blame, summary});
    return mail_all_are_well(mail);
}

void gpu_summary_free(struct gpu_summary *summary)
{
    free(summary->ranks);
    ARRAY_FREE(summary->kernels);
    ARRAY_FREE(summary->collectives);
    string_table_free(&summary->names);
}
