#include "trace/formats/native/definitions_writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct draft {
    byte_list *bytes;
    size_t start; /* of the definition being written */
    bool failed;
};

static void add(struct draft *draft, const void *data, size_t size)
{
    byte_list *bytes = draft->bytes;

    if (draft->failed || !ARRAY_RESERVE(*bytes, bytes->count + size)) {
        draft->failed = true;
        return;
    }
    memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
    uint32_t payload_size =
        (uint32_t)(bytes->count - draft->start - sizeof(struct native_definition));
    memcpy(bytes->items + draft->start + offsetof(struct native_definition, size), &payload_size,
           sizeof payload_size);
}

static void begin(struct draft *draft, enum block_type type, const void *head)
{
    draft->start = draft->bytes->count;
    add(draft, &(struct native_definition){type, 0}, sizeof(struct native_definition));
    if (head)
        add(draft, head, block_head_size(type));
}

static void add_text(struct draft *draft, const char *text)
{
    add(draft, text, strlen(text) + 1);
}

static void add_properties(struct draft *draft, const struct process *process)
{
    char pid[24];

    snprintf(pid, sizeof pid, "%" PRId64, process->system_id);
    const char *const properties[][2] = {
        {"pid", pid},
        {"host", process->host},
        {"program", process->program},
        {"run", process->run},
        {"id", process->id},
        {"layout", process->layout},
        {"name", process->name},
        {"finished", process->finished ? "1" : "0"},
        {"exited", process->exited ? "1" : "0"},
    };
    begin(draft, BLOCK_PROPERTIES, NULL);
    for (size_t i = 0; i < sizeof properties / sizeof *properties; i++) {
        add_text(draft, properties[i][0]);
        add_text(draft, properties[i][1]);
    }
}

static void add_details(struct draft *draft, enum block_type type, const struct details *details)
{
    if (!details)
        return;
    begin(draft, type, NULL);
    add(draft, details->bytes, details->size);
}

static void add_subprocesses(struct draft *draft, const struct process *process)
{
    for (size_t i = 0; i < process->subprocesses.count; i++) {
        const struct subprocess *subprocess = &process->subprocesses.items[i];

        begin(draft, BLOCK_SUBPROCESS,
              &(struct subprocess_block){subprocess->system_id, subprocess->sort_index});
        add_text(draft, subprocess->name);
        add_text(draft, subprocess->labels);
        add_text(draft, subprocess->pid_text);
    }
}

static void add_threads_and_sites(struct draft *draft, const struct process *process)
{
    for (uint32_t i = 0; i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];

        begin(draft, BLOCK_THREAD,
              &(struct thread_block){i, thread->system_id, thread->kind, thread->subprocess,
                                     thread->sort_index});
        add_text(draft, thread->name);
        add(draft, &(uint8_t){(uint8_t)thread->role}, 1);
    }
    for (uint32_t i = 0; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if (!site->name)
            continue;
        begin(draft, BLOCK_SITE, &(struct site_block){i, site->line});
        add_text(draft, site->name);
        add_text(draft, site->category);
        add_text(draft, site->function);
        add_text(draft, site->file);
        add(draft, &site->meaning, sizeof site->meaning);
    }
}

static void add_communicators(struct draft *draft, const struct process *process)
{
    for (uint32_t i = 0; i < process->groups.count; i++) {
        const struct group *group = process_group(process, i);
        if (group)
            begin(draft, BLOCK_GROUP, &(struct group_block){.group = i});
        for (size_t run = 0; group && run < group->runs.count; run++)
            add(draft, &group->runs.items[run].ranks, sizeof(struct rank_run));
    }
    for (uint32_t i = 0; i < process->comms.count; i++) {
        const struct comm *comm = process_comm(process, i);
        struct comm_name_block name = {.comm = i};
        if (!comm)
            continue;
        begin(draft, BLOCK_COMM,
              &(struct comm_block){comm->id, i, comm->group, comm->remote_group, comm->own_rank});
        add(draft, &(uint8_t){(uint8_t)comm->kind}, 1);
        if (!comm->name)
            continue;
        memcpy(name.name, comm->name, strnlen(comm->name, sizeof name.name));
        begin(draft, BLOCK_COMM_NAME, &name);
    }
}

bool write_definitions(const struct process *process, byte_list *bytes)
{
    struct draft draft = {.bytes = bytes};

    add_properties(&draft, process);
    add_details(&draft, BLOCK_FACTS, details_in(&process->facts));
    add_details(&draft, BLOCK_METADATA, details_in(&process->metadata));
    add_subprocesses(&draft, process);
    add_threads_and_sites(&draft, process);
    add_communicators(&draft, process);
    return !draft.failed;
}
