#include "input/spool_families.h"

#include "base/files.h"
#include "spool/format/family_format.h"
#include "trace/assembly/workers.h"
#include "trace/sources/nccl/nccl_reader.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool number_workers(struct inputs *set)
{
    struct reader **spools = calloc(set->ranks.count, sizeof(struct reader *));
    bool found;

    for (size_t i = 0; spools && i < set->ranks.count; i++)
        spools[i] = set->ranks.items[i].reader;
    bool has_memory = spools && workers_become_ranks(spools, set->ranks.count, &found);
    free(spools);
    return has_memory;
}

/* Gives every spool's family an entry, whose value is the leader's reader or 0.
 * Workers that a launcher started inside `run` have no leader, but the first of each rank will do.
 * Those with no rank either are peers. */
static bool find_leaders(const struct inputs *set, struct string_table *leaders)
{
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < set->ranks.count; i++) {
            const struct reader *reader = set->ranks.items[i].reader;
            const struct process *process = &reader->process;
            struct string_entry *family = family_entry(leaders, process, process->rank);

            if (!family)
                return false;
            if (!family->value && *process->family &&
                (pass ? process->rank != UNKNOWN : process->leads_family))
                family->value = (uintptr_t)reader;
        }
    }
    return true;
}

bool take_out_children(struct inputs *set, child_list *children)
{
    struct string_table leaders = {0};
    bool has_memory = find_leaders(set, &leaders) && ARRAY_RESERVE(*children, set->ranks.count);
    size_t kept = 0;

    for (size_t i = 0; has_memory && i < set->ranks.count; i++) {
        struct input_rank input = set->ranks.items[i];
        const struct process *process = &input.reader->process;
        const struct reader *leader =
            (const struct reader *)(uintptr_t)family_entry(&leaders, process, process->rank)->value;

        if (leader && leader != input.reader && !process->leads_family)
            children->items[children->count++] = (struct child_spool){input, leader};
        else
            set->ranks.items[kept++] = input;
    }
    if (has_memory)
        set->ranks.count = kept;
    string_table_free(&leaders);
    return has_memory;
}

static uint64_t unrecorded_in_ledger(const struct input_rank *rank)
{
    const struct process *process = &rank->reader->process;
    char folder[PATH_MAX], path[PATH_MAX];
    struct ledger ledger;

    if (!path_format(folder, "%s%s", strchr(rank->path, '/') ? "" : "./", rank->path))
        return 0;
    path_to_parent(folder);
    int fd = path_format(path, ROSTER_PATH_FORMAT LEDGER_ENDING, folder, MAX(process->rank, 0),
                         process->host, process->family)
                 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    if (fd < 0)
        return 0;
    bool is_read = file_read(fd, &ledger, sizeof ledger, 0) == sizeof ledger;
    close(fd);
    return is_read ? MIN(ledger.unrecorded, UINT32_MAX) : 0;
}

bool count_unrecorded_children(struct inputs *set)
{
    struct string_table families = {0};
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < set->ranks.count; i++) {
        struct process *process = &set->ranks.items[i].reader->process;
        struct string_entry *family = family_entry(&families, process, process->rank);
        uint64_t count =
            family && !family->value++ ? unrecorded_in_ledger(&set->ranks.items[i]) : 0;
        uint64_t known = (uint64_t)details_integer(details_in(&process->facts), UNRECORDED_FACT, 0);
        struct detail fact = {
            .key = UNRECORDED_FACT, .type = DETAIL_INTEGER, .integer = (int64_t)(known + count)};

        has_memory = family && (!count || details_set(&process->facts, &fact, DETAILS_SIZE_LIMIT));
    }
    string_table_free(&families);
    return has_memory;
}

void let_nccl_children_stand_in(struct inputs *set, child_list *children)
{
    for (size_t at = 0; at < children->count; at++) {
        struct child_spool *child = &children->items[at];

        if (!spool_has_nccl(child->input.reader) || spool_has_nccl(child->leader) ||
            child->leader->process.comms.count)
            continue;
        for (size_t i = 0; i < set->ranks.count; i++) {
            struct input_rank leader = set->ranks.items[i];

            if (leader.reader == child->leader) {
                set->ranks.items[i] = child->input;
                child->input = leader;
            }
        }
    }
}

static int compare_leaders(const void *left, const void *right)
{
    const struct child_spool *a = left, *b = right;

    return COMPARE(a->leader->process.rank, b->leader->process.rank)
               ?: COMPARE(a->input.reader->process.calibration.first_ns,
                          b->input.reader->process.calibration.first_ns)
               ?: COMPARE(a->input.reader->process.system_id, b->input.reader->process.system_id);
}

void sort_children(child_list *children)
{
    if (children->count)
        qsort(children->items, children->count, sizeof *children->items, compare_leaders);
}

bool assemble_ranks(struct inputs *set, child_list *children, struct assembly_options options)
{
    struct reader **family = calloc(children->count + 1, sizeof(struct reader *));
    char error[ERROR_SIZE] = OUT_OF_MEMORY;
    bool assembled = family && ARRAY_RESERVE(set->child_fds, children->count);

    sort_children(children);
    for (size_t i = 0, next = 0; assembled && i < set->ranks.count; i++) {
        struct input_rank *rank = &set->ranks.items[i];
        size_t count = 1;

        for (*family = rank->reader;
             next < children->count && children->items[next].leader == rank->reader; next++) {
            family[count++] = children->items[next].input.reader;
            set->child_fds.items[set->child_fds.count++] = children->items[next].input.fd;
            children->items[next].input.reader = NULL;
        }
        if (!(assembled = (rank->reader = assemble_rank(family, count, options, error)))) {
            close(rank->fd);
            *rank = set->ranks.items[--set->ranks.count];
        }
    }
    if (!assembled)
        notice("cannot read the spools: %s", error);
    free(family);
    return assembled;
}

void close_children(child_list *children)
{
    for (size_t i = 0; i < children->count; i++) {
        struct input_rank *input = &children->items[i].input;

        if (input->reader) {
            input->reader->close(input->reader);
            close(input->fd);
        }
    }
    ARRAY_FREE(*children);
}
