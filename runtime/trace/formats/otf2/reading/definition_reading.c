#include "trace/formats/otf2/reading/definition_reading.h"

#include "base/settings.h"
#include "trace/formats/otf2/reading/archive_opening.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* libotf2 dictates the parameters of its callbacks. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define TABLE(name) (&((struct archive_definitions *)context)->name)

/* A repeated definition takes the place of the earlier one. The result is zeroed. */
static void *define(struct definition_table *table, uint64_t reference, size_t size)
{
    uint64_t *index = map_insert(&table->index_by_reference, reference);

    need_memory(index && (*index || ARRAY_PUSH(table->all, NULL)));
    *index = *index ?: table->all.count;
    free(table->all.items[*index - 1]);
    return table->all.items[*index - 1] = need_bytes(size);
}

#define DEFINE(name, reference, type, ...)                                 \
    (*(struct type *)define(TABLE(name), reference, sizeof(struct type)) = \
         (struct type){__VA_ARGS__},                                       \
     OTF2_CALLBACK_SUCCESS)

static OTF2_CallbackCode take_clock(void *context, uint64_t resolution, uint64_t offset,
                                    uint64_t length, uint64_t unix_time_ns)
{
    struct archive_definitions *definitions = context;

    definitions->ticks_per_second = resolution;
    definitions->zero_ticks = offset;
    definitions->length_ticks = length;
    definitions->unix_time_ns = unix_time_ns < UINT64_C(1) << 62 ? unix_time_ns : 0;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_string(void *context, OTF2_StringRef self, const char *text)
{
    memcpy(define(TABLE(strings), self, strlen(text) + 1), text, strlen(text) + 1);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_region(void *context, OTF2_RegionRef self, OTF2_StringRef name,
                                     OTF2_StringRef canonical_name, OTF2_StringRef description,
                                     OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                     OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t line,
                                     uint32_t last_line)
{
    *TABLE(marks_mpi_regions) |= paradigm == OTF2_PARADIGM_MPI;
    return DEFINE(regions, self, region_definition, name, description, file, line, paradigm, role);
}

static OTF2_CallbackCode take_place(void *context, OTF2_SourceCodeLocationRef self,
                                    OTF2_StringRef file, uint32_t line)
{
    return DEFINE(places, self, place_definition, file, line);
}

static OTF2_CallbackCode take_context(void *context, OTF2_CallingContextRef self,
                                      OTF2_RegionRef region, OTF2_SourceCodeLocationRef place,
                                      OTF2_CallingContextRef parent)
{
    return DEFINE(contexts, self, context_definition, region);
}

static OTF2_CallbackCode take_attribute(void *context, OTF2_AttributeRef self, OTF2_StringRef name,
                                        OTF2_StringRef description, OTF2_Type type)
{
    return DEFINE(attributes, self, attribute_definition, name, EXTRA_COUNT);
}

static OTF2_CallbackCode take_node(void *context, OTF2_SystemTreeNodeRef self, OTF2_StringRef name,
                                   OTF2_StringRef class_name, OTF2_SystemTreeNodeRef parent)
{
    return DEFINE(nodes, self, node_definition, name, parent, false);
}

static OTF2_CallbackCode take_domain(void *context, OTF2_SystemTreeNodeRef reference,
                                     OTF2_SystemTreeDomain domain)
{
    struct node_definition *node = definition_of(TABLE(nodes), reference);

    if (node)
        node->shares_memory |= domain == OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_process(void *context, OTF2_LocationGroupRef self,
                                      OTF2_StringRef name, OTF2_LocationGroupType type,
                                      OTF2_SystemTreeNodeRef node, OTF2_LocationGroupRef creator)
{
    return DEFINE(processes, self, process_definition, self, creator, name, node, type,
                  .rank = UNKNOWN);
}

static OTF2_CallbackCode take_location(void *context, OTF2_LocationRef self, OTF2_StringRef name,
                                       OTF2_LocationType type, uint64_t event_count,
                                       OTF2_LocationGroupRef process)
{
    return DEFINE(locations, self, location_definition, self, process, name, type, event_count,
                  .rank = UNKNOWN);
}

static OTF2_CallbackCode take_node_property(void *context, OTF2_SystemTreeNodeRef node,
                                            OTF2_StringRef name, OTF2_Type type,
                                            OTF2_AttributeValue value)
{
    need_memory(ARRAY_PUSH(*TABLE(node_properties), (struct property){name, type, value}));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_process_property(void *context, OTF2_LocationGroupRef reference,
                                               OTF2_StringRef name, OTF2_Type type,
                                               OTF2_AttributeValue value)
{
    struct process_definition *process = definition_of(TABLE(processes), reference);

    need_memory(!process || ARRAY_PUSH(process->properties, (struct property){name, type, value}));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_location_property(void *context, OTF2_LocationRef reference,
                                                OTF2_StringRef name, OTF2_Type type,
                                                OTF2_AttributeValue value)
{
    struct location_definition *location = definition_of(TABLE(locations), reference);

    need_memory(!location ||
                ARRAY_PUSH(location->properties, (struct property){name, type, value}));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_group(void *context, OTF2_GroupRef self, OTF2_StringRef name,
                                    OTF2_GroupType type, OTF2_Paradigm paradigm,
                                    OTF2_GroupFlag flags, uint32_t count, const uint64_t *members)
{
    /* EZTrace gives the list of ranks the same reference as the group of the world. */
    bool lists_ranks = type == OTF2_GROUP_TYPE_COMM_LOCATIONS;
    struct group_definition *group =
        define(lists_ranks ? TABLE(rank_lists) : TABLE(groups), lists_ranks ? paradigm : self,
               sizeof *group + count * sizeof *members);

    *group = (struct group_definition){type, paradigm, flags, .count = count};
    for (uint32_t i = 0; i < count; i++)
        group->members[i] = members[i];
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_comm(void *context, OTF2_CommRef self, OTF2_StringRef name,
                                   OTF2_GroupRef group, OTF2_CommRef parent, OTF2_CommFlag flags)
{
    return DEFINE(comms, self, comm_definition, name, {group, OTF2_UNDEFINED_GROUP},
                  .parent = parent);
}

static OTF2_CallbackCode take_intercomm(void *context, OTF2_CommRef self, OTF2_StringRef name,
                                        OTF2_GroupRef group, OTF2_GroupRef other_group,
                                        OTF2_CommRef parent, OTF2_CommFlag flags)
{
    return DEFINE(comms, self, comm_definition, name, {group, other_group}, .parent = parent);
}

static OTF2_CallbackCode take_window(void *context, OTF2_RmaWinRef self, OTF2_StringRef name,
                                     OTF2_CommRef comm, OTF2_RmaWinFlag flags)
{
    return DEFINE(windows, self, comm_definition, name,
                  {OTF2_UNDEFINED_GROUP, OTF2_UNDEFINED_GROUP}, comm, .kind = COMM_OF_WINDOW);
}

static OTF2_CallbackCode take_member(void *context, OTF2_MetricMemberRef self, OTF2_StringRef name,
                                     OTF2_StringRef description, OTF2_MetricType type,
                                     OTF2_MetricMode mode, OTF2_Type value_type, OTF2_Base base,
                                     int64_t exponent, OTF2_StringRef unit)
{
    return DEFINE(members, self, member_definition, name, description, unit,
                  pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent));
}

static OTF2_CallbackCode take_metric(void *context, OTF2_MetricRef self, uint8_t count,
                                     const OTF2_MetricMemberRef *members,
                                     OTF2_MetricOccurrence occurrence, OTF2_RecorderKind recorder)
{
    struct metric_definition *metric =
        define(TABLE(metrics), self, sizeof *metric + count * sizeof *members);

    *metric = (struct metric_definition){OTF2_UNDEFINED_METRIC, count};
    for (uint8_t i = 0; i < count; i++)
        metric->members[i] = members[i];
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_metric_instance(void *context, OTF2_MetricRef self,
                                              OTF2_MetricRef metric, OTF2_LocationRef recorder,
                                              OTF2_MetricScope scope_kind, uint64_t scope)
{
    return DEFINE(metrics, self, metric_definition, metric, 0);
}

// NOLINTEND(misc-unused-parameters)

static void register_callbacks(OTF2_Reader *archive, OTF2_GlobalDefReader *reader, void *context)
{
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();

    need_memory(callbacks);
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, take_clock);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, take_string);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, take_region);
    OTF2_GlobalDefReaderCallbacks_SetSourceCodeLocationCallback(callbacks, take_place);
    OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(callbacks, take_context);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(callbacks, take_attribute);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(callbacks, take_node);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeDomainCallback(callbacks, take_domain);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodePropertyCallback(callbacks, take_node_property);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(callbacks, take_process);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupPropertyCallback(callbacks,
                                                                   take_process_property);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, take_location);
    OTF2_GlobalDefReaderCallbacks_SetLocationPropertyCallback(callbacks, take_location_property);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, take_group);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, take_comm);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, take_intercomm);
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(callbacks, take_window);
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(callbacks, take_member);
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(callbacks, take_metric);
    OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(callbacks, take_metric_instance);
    need_success(OTF2_Reader_RegisterGlobalDefCallbacks(archive, reader, callbacks, context));
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
}

static void recognise_extras(struct archive_definitions *definitions)
{
    for (size_t i = 0; definitions->is_ours && i < definitions->attributes.all.count; i++) {
        struct attribute_definition *attribute = definitions->attributes.all.items[i];

        for (enum extra extra = 0; extra < EXTRA_COUNT; extra++)
            if (!strcmp(string_of(definitions, attribute->name), extra_names[extra]))
                attribute->extra = extra;
    }
}

static void check_anchor(struct archive_definitions *definitions, const char *anchor)
{
    enum anchor_kind kind = anchor_kind_of(anchor);
    char target[PATH_MAX];

    if (access(anchor, R_OK) != 0)
        give_up("%s", strerror(errno));
    if (kind == NO_ANCHOR)
        give_up("it is not the anchor file of an OTF2 archive");
    bool is_named_well = archive_paths_of(anchor, &definitions->paths);

    /* A link to the anchor alone leads to the rest too. */
    if ((!is_named_well || access(definitions->paths.definitions, F_OK) != 0) &&
        readlink(anchor, target, 1) > 0)
        is_named_well = realpath(anchor, target) && archive_paths_of(target, &definitions->paths);
    if (!is_named_well)
        give_up("the name of an anchor file must end in " OTF2_ENDING);
    definitions->is_ours = kind == OWN_ANCHOR;
}

void definitions_read(struct archive_definitions *definitions, const char *anchor)
{
    const char *path = definitions->paths.definitions;
    uint64_t count = 0, stated = 0;

    check_anchor(definitions, anchor);
    OTF2_Reader *archive = archive_open(&definitions->paths);

    need_success(OTF2_Reader_GetCreator(archive, &definitions->creator));
    need_success(OTF2_Reader_GetNumberOfGlobalDefinitions(archive, &stated));
    uint64_t size = need_whole_file(path, "the definitions");

    worker_expect("%s is damaged", path);
    OTF2_GlobalDefReader *reader = OTF2_Reader_GetGlobalDefReader(archive);

    register_callbacks(archive, reader, definitions);
    need_success(OTF2_Reader_ReadGlobalDefinitions(archive, reader, size, &count));
    need_success(OTF2_Reader_Close(archive));
    if (count == size || count < stated)
        give_up("%s is damaged: the anchor file counts %" PRIu64
                " definitions, which it does not hold",
                path, stated);
    if (!definitions->ticks_per_second)
        give_up("%s does not give the resolution of the timer", path);
    recognise_extras(definitions);
    for (size_t i = 0; !definitions->is_ours && i < definitions->regions.all.count; i++) {
        const struct region_definition *region = definitions->regions.all.items[i];

        definitions->is_of_eztrace |= !strcmp(string_of(definitions, region->name), EZTRACE_ENDING);
    }
}
