#include "parallel/packing.h"

#include <string.h>

void pack_bytes(struct pack *pack, const void *data, size_t size)
{
    if (!ARRAY_RESERVE(pack->bytes, pack->bytes.count + size)) {
        pack->out_of_memory = true;
    } else if (size) {
        memcpy(pack->bytes.items + pack->bytes.count, data, size);
        pack->bytes.count += size;
    }
}

void unpack_bytes(struct unpack *unpack, void *data, size_t size)
{
    if (data && size)
        memcpy(data, unpack->at, size);
    unpack->at += size;
}

void pack_number(struct pack *pack, uint64_t number)
{
    PACK(pack, number);
}

uint64_t unpack_number(struct unpack *unpack)
{
    uint64_t number;

    UNPACK(unpack, number);
    return number;
}

void pack_text(struct pack *pack, const char *text)
{
    pack_bytes(pack, &(uint8_t){text != NULL}, 1);
    if (text)
        pack_bytes(pack, text, strlen(text) + 1);
}

const char *unpack_text(struct unpack *unpack)
{
    const char *text = *unpack->at++ ? unpack->at : NULL;

    unpack->at += text ? strlen(text) + 1 : 0;
    return text;
}

char *unpack_text_copy(struct unpack *unpack)
{
    const char *text = unpack_text(unpack);
    char *copy = text ? strdup(text) : NULL;

    unpack->out_of_memory |= text && !copy;
    return copy;
}

/* Most of a process is the unused room of its texts. So only words that are not 0 are packed. */
static void pack_sparse(struct pack *pack, const struct process *process)
{
    uint64_t word;

    for (size_t at = 0; at < sizeof *process; at += sizeof word) {
        memcpy(&word, (const char *)process + at, sizeof word);
        if (word) {
            pack_bytes(pack, &(uint16_t){(uint16_t)at}, sizeof(uint16_t));
            PACK(pack, word);
        }
    }
    pack_bytes(pack, &(uint16_t){UINT16_MAX}, sizeof(uint16_t));
}

static void unpack_sparse(struct unpack *unpack, struct process *process)
{
    uint16_t at;

    memset(process, 0, sizeof *process);
    for (UNPACK(unpack, at); at != UINT16_MAX; UNPACK(unpack, at))
        unpack_bytes(unpack, (char *)process + at, sizeof(uint64_t));
}

void pack_head(struct pack *pack, const struct process *process)
{
    pack_sparse(pack, process);
    PACK_ARRAY(pack, process->facts);
    PACK_ARRAY(pack, process->metadata);
    PACK_ARRAY(pack, process->markers);
    pack_text(pack, process->clock_description);
    pack_number(pack, process->sync_points.count);
    for (size_t i = 0; i < process->sync_points.count; i++) {
        PACK(pack, process->sync_points.items[i].at);
        pack_text(pack, process->sync_points.items[i].name);
    }
}

void unpack_head(struct unpack *unpack, struct process *process)
{
    struct process old = *process;

    unpack_sparse(unpack, process);
    process->earlier = old.earlier;
    process->facts = old.facts;
    process->metadata = old.metadata;
    process->markers = old.markers;
    process->sync_points = old.sync_points;
    process->sites = old.sites;
    process->threads = old.threads;
    process->subprocesses = old.subprocesses;
    process->groups = old.groups;
    process->comms = old.comms;
    UNPACK_ARRAY(unpack, process->facts);
    UNPACK_ARRAY(unpack, process->metadata);
    UNPACK_ARRAY(unpack, process->markers);
    free(old.clock_description);
    process->clock_description = unpack_text_copy(unpack);
    while (process->sync_points.count)
        free(process->sync_points.items[--process->sync_points.count].name);
    for (uint64_t left = unpack_number(unpack); left; left--) {
        struct sync_point_block at;

        UNPACK(unpack, at);
        unpack->out_of_memory |= !process_add_sync_point(process, at, unpack_text(unpack));
    }
}

static void pack_sites(struct pack *pack, const struct process *process)
{
    pack_number(pack, process->sites.count);
    for (size_t i = 0; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        const char *texts[] = {site->name, site->category, site->function, site->file};

        for (size_t text = 0; text < COUNT_OF(texts); text++)
            pack_text(pack, site->name ? texts[text] : NULL);
        PACK(pack, site->line);
        PACK(pack, site->meaning);
    }
}

static void unpack_sites(struct unpack *unpack, struct process *process)
{
    size_t count = unpack_number(unpack);

    unpack->out_of_memory |= !ARRAY_EXTEND(process->sites, count);
    for (uint32_t i = 0; i < count && !unpack->out_of_memory; i++) {
        const char *texts[4];
        uint32_t line;

        for (size_t text = 0; text < COUNT_OF(texts); text++)
            texts[text] = unpack_text(unpack);
        UNPACK(unpack, line);
        unpack->out_of_memory |= *texts && !process_set_site(process, i, texts, line);
        UNPACK(unpack, process->sites.items[i].meaning);
    }
}

static void pack_comms(struct pack *pack, const struct process *process)
{
    pack_number(pack, process->groups.count);
    for (size_t i = 0; i < process->groups.count; i++) {
        PACK(pack, process->groups.items[i].size);
        PACK(pack, process->groups.items[i].lacks_members);
        PACK_ARRAY(pack, process->groups.items[i].runs);
    }
    PACK_ARRAY(pack, process->comms);
    for (size_t i = 0; i < process->comms.count; i++)
        pack_text(pack, process->comms.items[i].name);
}

static void unpack_comms(struct unpack *unpack, struct process *process)
{
    size_t count = unpack_number(unpack);

    unpack->out_of_memory |= !ARRAY_EXTEND(process->groups, count);
    if (unpack->out_of_memory)
        return;
    for (size_t i = 0; i < count; i++) {
        UNPACK(unpack, process->groups.items[i].size);
        UNPACK(unpack, process->groups.items[i].lacks_members);
        UNPACK_ARRAY(unpack, process->groups.items[i].runs);
    }
    UNPACK_ARRAY(unpack, process->comms);
    for (size_t i = 0; i < process->comms.count; i++)
        process->comms.items[i].name = unpack_text_copy(unpack);
}

void pack_process(struct pack *pack, const struct process *process)
{
    pack_head(pack, process);
    PACK_ARRAY(pack, process->threads);
    pack_number(pack, process->subprocesses.count);
    for (size_t i = 0; i < process->subprocesses.count; i++) {
        const struct subprocess *subprocess = &process->subprocesses.items[i];

        PACK(pack, *subprocess);
        pack_text(pack, subprocess->name);
        pack_text(pack, subprocess->labels);
        pack_text(pack, subprocess->pid_text);
    }
    pack_sites(pack, process);
    pack_comms(pack, process);
}

void unpack_process(struct unpack *unpack, struct process *process)
{
    process_free(process);
    *process = (struct process){0};
    unpack_head(unpack, process);
    UNPACK_ARRAY(unpack, process->threads);
    for (uint64_t left = unpack_number(unpack); left; left--) {
        struct subprocess subprocess;

        UNPACK(unpack, subprocess);
        subprocess.name = (char *)unpack_text(unpack);
        subprocess.labels = unpack_text(unpack);
        subprocess.pid_text = unpack_text(unpack);
        unpack->out_of_memory |= !process_add_subprocess(process, subprocess);
    }
    unpack_sites(unpack, process);
    if (!unpack->out_of_memory)
        unpack_comms(unpack, process);
}
