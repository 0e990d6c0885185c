/* NVTX's payload extension. Most toolkits lack its header, while NCCL brings its own and ends some
 * ranges only through it. So the part of its binary interface that we use is declared here. */
#ifndef RANKWEAVE_SOURCES_NVTX_PAYLOADS_H
#define RANKWEAVE_SOURCES_NVTX_PAYLOADS_H

#include <rankweave.h>

#include "sources/nvtx/domains.h"

#define PAYLOAD_TYPE_EXTENDED ((int32_t)0xdfbd0009)

enum {
    PAYLOAD_MODULE = 2,
    ARGUMENT_LIMIT = 32
};

enum payload_slot {
    SLOT_REGISTER_SCHEMA = 0,
    SLOT_MARK = 2,
    SLOT_PUSH,
    SLOT_POP,
    SLOT_START,
    SLOT_END
};

struct extension_module {
    uint16_t nvtx_version, size, id, compatibility;
    size_t segment_count;
    struct extension_segment {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
};

struct payload {
    uint64_t schema;
    size_t size;
    const void *bytes;
};

struct given_schema {
    uint64_t field_mask;
    const char *name;
    uint64_t type, flags;
    const struct given_entry {
        uint64_t flags, type;
        const char *name, *description;
        uint64_t detail, offset;
        const void *semantics, *reserved;
    } * entries;
    size_t entry_count, size, alignment;
    uint64_t id;
};

/* What an event carries. Only `count` and `name` need to be set at first. */
struct annotation {
    const char *name;
    size_t count;
    rankweave_arg args[ARGUMENT_LIMIT];
    char texts[ARGUMENT_LIMIT][24];
    char wide_name[SITE_TEXT_LIMIT];
};

/* These leave out what is past the limit. */
void annotation_add(struct annotation *annotation, rankweave_arg arg);
/* As text if it is too large for an integer. */
void annotation_add_unsigned(struct annotation *annotation, const char *key, uint64_t value);
/* At least so many digits, after a prefix of at most 2 characters. */
void annotation_add_hex(struct annotation *annotation, const char *key, const char *prefix,
                        uint64_t value, int digits);

/* Returns its id. Numbers and pointers to text are kept, up to the first entry of unknown size. */
uint64_t payloads_register(struct domain *domain, const struct given_schema *given);
void payloads_read(const struct domain *domain, const struct payload *payloads, size_t count,
                   struct annotation *annotation);

#endif
