/* Writes each global definition when it is first needed. So they are numbered in order, and each
 * follows those that it refers to, as readers demand. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_DEFINITION_WRITING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_WRITING_DEFINITION_WRITING_H

#include "base/string_table.h"
#include "trace/formats/otf2/conventions/own_extras.h"
#include "trace/formats/otf2/conventions/worker.h"

enum {
    MACHINE_NODE = 0,
    /* Half of the smallest chunk. Longer texts are cut. */
    LONGEST_STRING = 128 << 10
};

struct written_definitions {
    OTF2_GlobalDefWriter *writer;
    struct string_table strings; /* the recent ones, each with its number plus 1 */
    size_t string_bytes;
    uint32_t string_count, member_count;
    /* The number of an entry is that of its definition. */
    struct string_table regions, source_places, attributes, metrics, hosts;
    OTF2_AttributeRef extras[EXTRA_COUNT]; /* plus 1 */
};

/* A value as an attribute or a property holds it. */
struct typed_value {
    OTF2_Type type;
    OTF2_AttributeValue value;
};

void definitions_start(struct written_definitions *definitions, OTF2_Archive *archive);

OTF2_StringRef define_string(struct written_definitions *definitions, const char *text);
OTF2_SystemTreeNodeRef define_host(struct written_definitions *definitions, const char *host);
/* It takes NULL too. */
OTF2_RegionRef define_region(struct written_definitions *definitions, const struct site *site);
OTF2_SourceCodeLocationRef define_source_place(struct written_definitions *definitions,
                                               const struct site *site);
OTF2_AttributeRef define_attribute(struct written_definitions *definitions, const char *name,
                                   OTF2_Type type);
OTF2_AttributeRef define_extra(struct written_definitions *definitions, enum extra extra,
                               OTF2_Type type);
OTF2_MetricRef define_metric(struct written_definitions *definitions, const struct site *site,
                             const char *const *series, const OTF2_Type *types, uint8_t count);

struct typed_value define_text_value(struct written_definitions *definitions, const char *text);
/* Puts `prefix`, any mark and the key into `name`. False if the detail is too long to keep. */
MUST_CHECK bool define_detail(struct written_definitions *definitions, const struct detail *detail,
                              const char *prefix, char name[PROCESS_TEXT_SIZE],
                              struct typed_value *value);

#endif
