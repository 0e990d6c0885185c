/* What a spool defines for its NCCL records. */
#ifndef RANKWEAVE_SPOOL_READER_NCCL_DEFINITIONS_H
#define RANKWEAVE_SPOOL_READER_NCCL_DEFINITIONS_H

#include "base/map.h"
#include "spool/format/nccl_format.h"
#include "spool/reader/definitions.h"

struct nccl_comm {
    struct nccl_comm_block block;
    char name[NCCL_NAME_SIZE];
};

/* A zeroed one is empty. */
struct nccl_definitions {
    ARRAY(struct nccl_comm) comms;
    struct map places; /* in that list, by the number in the spool */
    ARRAY(struct nccl_text { char text[NCCL_TEXT_SIZE]; }) texts;
};

/* Ignores blocks of other types. `payload` is as for definitions_add(). */
MUST_CHECK enum definition_result nccl_definitions_add(struct nccl_definitions *definitions,
                                                       uint32_t type, const char *payload);
void nccl_definitions_free(struct nccl_definitions *definitions);

/* "" if it is not defined. */
static inline const char *nccl_text(const struct nccl_definitions *definitions, uint8_t number)
{
    return number < definitions->texts.count ? definitions->texts.items[number].text : "";
}

#endif
