/* An archive's global definitions. They may come in any order and more than once, so references are
 * followed only when all are read. They do not change once ranks are being read. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_DEFINITIONS_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_DEFINITIONS_H

#include "base/map.h"
#include "trace/formats/otf2/conventions/own_extras.h"
#include "trace/formats/otf2/conventions/worker.h"
#include "trace/formats/otf2/files/archive_files.h"

/* Two regions that EZTrace adds. It names no creator, so the first is how to know it. */
#define EZTRACE_ENDING "EZTrace finalize"
#define EZTRACE_EXTENT "Working"

/* Definitions of one kind, in the order of the file. */
struct definition_table {
    ARRAY(void *) all;
    struct map index_by_reference;
};

struct property {
    OTF2_StringRef name;
    OTF2_Type type;
    OTF2_AttributeValue value;
};

typedef ARRAY(struct property) property_list;

struct region_definition {
    OTF2_StringRef name, description, file;
    uint32_t line;
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
};

struct place_definition {
    OTF2_StringRef file;
    uint32_t line;
};

struct context_definition {
    OTF2_RegionRef region;
};

struct attribute_definition {
    OTF2_StringRef name;
    enum extra extra; /* EXTRA_COUNT unless it is one */
};

struct node_definition {
    OTF2_StringRef name;
    OTF2_SystemTreeNodeRef parent;
    bool shares_memory;
};

struct process_definition {
    OTF2_LocationGroupRef reference, creator;
    OTF2_StringRef name;
    OTF2_SystemTreeNodeRef node;
    OTF2_LocationGroupType type;
    property_list properties;
    int32_t rank; /* UNKNOWN until it is found */
};

struct location_definition {
    OTF2_LocationRef reference;
    OTF2_LocationGroupRef process;
    OTF2_StringRef name;
    OTF2_LocationType type;
    uint64_t event_count;
    property_list properties;
    int32_t rank;    /* UNKNOWN until it is found */
    uint32_t thread; /* in that rank */
};

struct group_definition {
    OTF2_GroupType type;
    OTF2_Paradigm paradigm;
    OTF2_GroupFlag flags;
    struct group ranks; /* once they are found, if it is a group of MPI's */
    uint32_t count;
    uint64_t members[];
};

/* Or that of a window. */
struct comm_definition {
    OTF2_StringRef name;
    OTF2_GroupRef groups[2]; /* the second is undefined but for an intercommunicator */
    OTF2_CommRef parent;
    uint64_t id; /* in the model, once ranks are found */
    enum comm_kind kind;
};

struct member_definition {
    OTF2_StringRef name, description, unit;
    double scale;
};

struct metric_definition {
    OTF2_MetricRef instance_of; /* or undefined, and then it has members */
    uint8_t count;
    OTF2_MetricMemberRef members[];
};

struct archive_definitions {
    struct archive_paths paths;
    char *creator;
    bool is_ours, is_of_eztrace;
    bool marks_mpi_regions; /* by their paradigm */
    uint64_t ticks_per_second, zero_ticks, length_ticks;
    uint64_t unix_time_ns; /* at `zero_ticks`, or 0 */
    struct definition_table strings, regions, places, contexts, attributes, nodes, processes,
        locations, groups, comms, windows, members, metrics;
    struct definition_table rank_lists; /* the groups of type COMM_LOCATIONS, by paradigm */
    property_list node_properties;
};

/* NULL if it is not defined. */
static inline void *definition_of(const struct definition_table *table, uint64_t reference)
{
    const uint64_t *index = map_find(&table->index_by_reference, reference);

    return index ? table->all.items[*index - 1] : NULL;
}

static inline const char *string_of(const struct archive_definitions *definitions,
                                    OTF2_StringRef reference)
{
    return definition_of(&definitions->strings, reference) ?: "";
}

#endif
