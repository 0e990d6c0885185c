#include "sources/nvtx/payloads.h"

#include "base/compiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ID_DIGITS = 13, /* as a communicator has elsewhere */
    /* Of a schema */
    HAS_ENTRIES = 1 << 4,
    HAS_ENTRY_COUNT = 1 << 5,
    HAS_ALIGNMENT = 1 << 7,
    HAS_ID = 1 << 8,
    LAST_STRUCT_TYPE = 2,
    /* Of an entry */
    IS_HIDDEN = 1 << 9,
    IS_MESSAGE = 1 << 10,
    IS_POINTER = 1 << 1,
    DEEP_COPY = 1 << 8
};

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_ID
};

struct value_type {
    enum value_kind kind;
    size_t size;
};

struct schema {
    size_t count;
    struct entry {
        const char *key; /* NULL for the event's name */
        struct value_type type;
        uint64_t offset;
    } entries[ARGUMENT_LIMIT];
};

void annotation_add(struct annotation *annotation, rankweave_arg arg)
{
    if (annotation->count < ARGUMENT_LIMIT)
        annotation->args[annotation->count++] = arg;
}

void annotation_add_unsigned(struct annotation *annotation, const char *key, uint64_t value)
{
    if (value <= INT64_MAX) {
        annotation_add(annotation, rankweave_int(key, (int64_t)value));
    } else if (annotation->count < ARGUMENT_LIMIT) {
        snprintf(annotation->texts[annotation->count], sizeof *annotation->texts, "%" PRIu64,
                 value);
        annotation_add(annotation, rankweave_string(key, annotation->texts[annotation->count]));
    }
}

void annotation_add_hex(struct annotation *annotation, const char *key, const char *prefix,
                        uint64_t value, int digits)
{
    if (annotation->count == ARGUMENT_LIMIT)
        return;
    char *text = annotation->texts[annotation->count], *at = stpcpy(text, prefix);

    while (digits < 16 && value >> 4 * digits)
        digits++;
    while (digits--)
        *at++ = "0123456789abcdef"[value >> 4 * digits & 15];
    *at = '\0';
    annotation_add(annotation, rankweave_string(key, text));
}

static struct value_type type_of(const struct given_entry *entry)
{
    /* By NVTX_PAYLOAD_ENTRY_TYPE_*. The first 18 are C's integers, each signed and unsigned. */
    static const unsigned char integer_sizes[] = {1, 2, 4, 8, 8, 1, 2, 4, 8};
    static const struct value_type others[] = {
        [19] = {VALUE_REAL, 4}, [20] = {VALUE_REAL, 8}, [22] = {VALUE_UNSIGNED, 8},
        [23] = {VALUE_ID, 8},   [43] = {VALUE_REAL, 4}, [44] = {VALUE_REAL, 8},
        [75] = {VALUE_TEXT, 8}, [76] = {VALUE_TEXT, 8}, [80] = {VALUE_TEXT, 8}};
    uint64_t type = entry->type, shape = entry->flags & ~(uint64_t)(IS_HIDDEN | IS_MESSAGE);
    struct value_type plain = type < COUNT_OF(others) ? others[type] : others[0];

    if (type && type <= 2 * COUNT_OF(integer_sizes))
        plain = (struct value_type){type % 2 ? VALUE_SIGNED : VALUE_UNSIGNED,
                                    integer_sizes[(type - 1) / 2]};
    /* A text with a length lies in the payload itself. */
    if (plain.kind == VALUE_TEXT)
        return entry->detail || shape & ~(uint64_t)(IS_POINTER | DEEP_COPY) ? others[0] : plain;
    return shape ? others[0] : plain;
}

/* NCCL's get the names that its operations have on the GPU. */
static struct entry entry_of(const struct given_entry *given, struct value_type type,
                             uint64_t offset)
{
    const char *name = given->name ? given->name : "payload";

    if (given->flags & IS_MESSAGE && type.kind == VALUE_TEXT)
        return (struct entry){NULL, type, offset};
    if (strcmp(name, "NCCL communicator ID") == 0)
        return (struct entry){"comm", {VALUE_ID, type.size}, offset};
    return (struct entry){strcmp(name, "Message size [bytes]") == 0 ? "bytes" : lasting_text(name),
                          type, offset};
}

/* An offset of 0 after the first entry means the next one that is aligned. */
static void read_entries(const struct given_schema *given, struct schema *schema)
{
    size_t count = given->field_mask & HAS_ENTRY_COUNT ? given->entry_count : SIZE_MAX;
    size_t packing = given->field_mask & HAS_ALIGNMENT && given->alignment ? given->alignment : 8;
    uint64_t end = 0;
    bool is_end_known = true;

    for (size_t i = 0; i < count && given->entries[i].type && schema->count < ARGUMENT_LIMIT; i++) {
        const struct given_entry *entry = &given->entries[i];
        struct value_type type = type_of(entry);

        if (!(is_end_known = type.size && (is_end_known || entry->offset)))
            continue;
        size_t alignment = MIN(type.size, packing);
        uint64_t offset = entry->offset ?: (end + alignment - 1) / alignment * alignment;

        end = offset + type.size;
        if (!(entry->flags & IS_HIDDEN))
            schema->entries[schema->count++] = entry_of(entry, type, offset);
    }
}

uint64_t payloads_register(struct domain *domain, const struct given_schema *given)
{
    static uint64_t latest_id = UINT64_C(1) << 32;

    if (!given || !(given->field_mask & HAS_ENTRIES) || !given->entries)
        return 0;
    uint64_t id = given->field_mask & HAS_ID && given->id
                      ? given->id
                      : __atomic_add_fetch(&latest_id, 1, __ATOMIC_RELAXED);
    struct schema *schema =
        given->type > LAST_STRUCT_TYPE || domain_look_up(domain, REGISTERED_SCHEMA, id)
            ? NULL
            : calloc(1, sizeof *schema);

    if (schema) {
        read_entries(given, schema);
        if (!domain_register(domain, REGISTERED_SCHEMA, id, schema))
            free(schema);
    }
    return id;
}

static void read_value(const struct entry *entry, const char *at, struct annotation *annotation)
{
    union {
        uint64_t bits;
        float single;
        double real;
        const char *text;
    } value = {0};
    uint64_t sign = UINT64_C(1) << (8 * entry->type.size - 1);

    memcpy(&value, at, entry->type.size);
    if (!entry->key)
        annotation->name = value.text;
    else if (entry->type.kind == VALUE_SIGNED)
        annotation_add(annotation,
                       rankweave_int(entry->key, (int64_t)((value.bits ^ sign) - sign)));
    else if (entry->type.kind == VALUE_UNSIGNED)
        annotation_add_unsigned(annotation, entry->key, value.bits);
    else if (entry->type.kind == VALUE_REAL)
        annotation_add(annotation, rankweave_float(entry->key, entry->type.size == 4 ? value.single
                                                                                     : value.real));
    else if (entry->type.kind == VALUE_TEXT)
        annotation_add(annotation, rankweave_string(entry->key, value.text));
    else
        annotation_add_hex(annotation, entry->key, "", value.bits, ID_DIGITS);
}

void payloads_read(const struct domain *domain, const struct payload *payloads, size_t count,
                   struct annotation *annotation)
{
    for (const struct payload *payload = payloads; payloads && count--; payload++) {
        const struct schema *schema = domain_look_up(domain, REGISTERED_SCHEMA, payload->schema);

        for (size_t i = 0; schema && payload->bytes && i < schema->count; i++) {
            const struct entry *entry = &schema->entries[i];

            if (entry->offset < payload->size && entry->type.size <= payload->size - entry->offset)
                read_value(entry, (const char *)payload->bytes + entry->offset, annotation);
        }
    }
}
