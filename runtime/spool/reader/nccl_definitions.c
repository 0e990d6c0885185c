#include "spool/reader/nccl_definitions.h"

#include <stdio.h>
#include <string.h>

static enum definition_result add_comm(struct nccl_definitions *definitions, const char *payload)
{
    struct nccl_comm comm;

    memcpy(&comm.block, payload, sizeof comm.block);
    snprintf(comm.name, sizeof comm.name, "%s", payload + sizeof comm.block);
    if (comm.block.size > RANK_LIMIT || comm.block.own_rank < 0 ||
        comm.block.own_rank >= comm.block.size)
        return DEFINITION_INVALID;
    /* Two threads may both have defined it. */
    if (map_find(&definitions->places, comm.block.comm))
        return DEFINITION_TAKEN;
    uint64_t *place = ARRAY_PUSH(definitions->comms, comm)
                          ? map_insert(&definitions->places, comm.block.comm)
                          : NULL;
    if (!place)
        return DEFINITION_NO_MEMORY;
    *place = definitions->comms.count - 1;
    return DEFINITION_TAKEN;
}

static enum definition_result add_text(struct nccl_definitions *definitions, const char *payload)
{
    struct nccl_text_block block;

    memcpy(&block, payload, sizeof block);
    if (!block.text || block.text >= NCCL_TEXT_LIMIT)
        return DEFINITION_INVALID;
    if (!ARRAY_EXTEND(definitions->texts, block.text + 1))
        return DEFINITION_NO_MEMORY;
    snprintf(definitions->texts.items[block.text].text, NCCL_TEXT_SIZE, "%s",
             payload + sizeof block);
    return DEFINITION_TAKEN;
}

enum definition_result nccl_definitions_add(struct nccl_definitions *definitions, uint32_t type,
                                            const char *payload)
{
    return type == BLOCK_NCCL_COMM   ? add_comm(definitions, payload)
           : type == BLOCK_NCCL_TEXT ? add_text(definitions, payload)
                                     : DEFINITION_TAKEN;
}

void nccl_definitions_free(struct nccl_definitions *definitions)
{
    ARRAY_FREE(definitions->comms);
    ARRAY_FREE(definitions->texts);
    map_free(&definitions->places);
}
