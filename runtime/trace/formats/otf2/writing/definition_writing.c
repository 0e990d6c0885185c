#include "trace/formats/otf2/writing/definition_writing.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

#include <stdio.h>

enum {
    /* Arguments and logs may bring a new text with each event. Past this, all are forgotten, and
     * one that comes again is defined again. */
    REMEMBERED_STRING_BYTES = 8 << 20,
    BYTES_PER_STRING_ENTRY = 96
};

OTF2_StringRef define_string(struct written_definitions *definitions, const char *text)
{
    if (definitions->string_bytes > REMEMBERED_STRING_BYTES) {
        string_table_free(&definitions->strings);
        definitions->strings = (struct string_table){0};
        definitions->string_bytes = 0;
    }
    struct string_entry *entry = string_table_add(&definitions->strings, 0, text);

    need_memory(entry);
    if (entry->value)
        return (OTF2_StringRef)entry->value - 1;
    char *valid = strndup(text, LONGEST_STRING);

    need_memory(valid);
    utf8_make_valid(valid);
    definitions->string_bytes += strlen(text) + BYTES_PER_STRING_ENTRY;
    entry->value = ++definitions->string_count;
    need_success(OTF2_GlobalDefWriter_WriteString(definitions->writer,
                                                  definitions->string_count - 1, valid));
    free(valid);
    return definitions->string_count - 1;
}

/* Returns whether the definition is yet to be written. */
static bool is_new(struct string_table *table, uint64_t scope, const char *text, uint32_t *number)
{
    struct string_entry *entry = string_table_add(table, scope, text);

    need_memory(entry);
    *number = entry->number;
    return !entry->value++;
}

static void write_node(struct written_definitions *definitions, OTF2_SystemTreeNodeRef node,
                       const char *name)
{
    bool is_machine = node == MACHINE_NODE;

    need_success(OTF2_GlobalDefWriter_WriteSystemTreeNode(
        definitions->writer, node, define_string(definitions, name),
        define_string(definitions, is_machine ? "machine" : "node"),
        is_machine ? OTF2_UNDEFINED_SYSTEM_TREE_NODE : MACHINE_NODE));
    need_success(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(
        definitions->writer, node,
        is_machine ? OTF2_SYSTEM_TREE_DOMAIN_MACHINE : OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY));
}

void definitions_start(struct written_definitions *definitions, OTF2_Archive *archive)
{
    need_memory((definitions->writer = OTF2_Archive_GetGlobalDefWriter(archive)));
    define_string(definitions, "");
    need_success(OTF2_GlobalDefWriter_WriteParadigm(definitions->writer, OTF2_PARADIGM_MPI,
                                                    define_string(definitions, "MPI"),
                                                    OTF2_PARADIGM_CLASS_PROCESS));
    write_node(definitions, MACHINE_NODE, "machine");
}

OTF2_SystemTreeNodeRef define_host(struct written_definitions *definitions, const char *host)
{
    uint32_t number;

    if (is_new(&definitions->hosts, 0, host, &number))
        write_node(definitions, number + 1, *host ? host : "unknown");
    return number + 1;
}

static OTF2_RegionRole role_of(struct meaning meaning)
{
    if (kind_is_on_file(meaning.kind))
        return meaning.kind == KIND_FILE_READ || meaning.kind == KIND_FILE_WRITE
                   ? OTF2_REGION_ROLE_FILE_IO
                   : OTF2_REGION_ROLE_FILE_IO_METADATA;
    if (meaning.kind >= KIND_WINDOW_CREATE && meaning.kind <= KIND_WINDOW_ACCUMULATE)
        return OTF2_REGION_ROLE_RMA;
    switch (meaning.kind) {
    case KIND_SEND:
    case KIND_RECEIVE:
    case KIND_EXCHANGE:
    case KIND_PROBE:
        return OTF2_REGION_ROLE_POINT2POINT;
    case KIND_BARRIER:
        return OTF2_REGION_ROLE_BARRIER;
    case KIND_ALL_TO_ALL:
        return OTF2_REGION_ROLE_COLL_ALL2ALL;
    case KIND_ONE_TO_ALL:
        return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case KIND_ALL_TO_ONE:
        return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case KIND_CONSTRUCTOR:
    case KIND_SCAN:
    case KIND_NEIGHBOUR_COLLECTIVE:
    case KIND_OTHER_COLLECTIVE:
        return OTF2_REGION_ROLE_COLL_OTHER;
    case KIND_PARALLEL_REGION:
        return OTF2_REGION_ROLE_PARALLEL;
    case KIND_GPU_COPY:
        return OTF2_REGION_ROLE_DATA_TRANSFER;
    case KIND_OWN_WORK:
        return OTF2_REGION_ROLE_ARTIFICIAL;
    case KIND_SPAN:
    case KIND_STEP:
    case KIND_FRAME:
        return OTF2_REGION_ROLE_CODE;
    default:
        return OTF2_REGION_ROLE_FUNCTION;
    }
}

static OTF2_Paradigm paradigm_of(struct meaning meaning)
{
    if (meaning.library == LIBRARY_MPI)
        return OTF2_PARADIGM_MPI;
    if (meaning.library == LIBRARY_OPENMP)
        return OTF2_PARADIGM_OPENMP;
    if (meaning.library == LIBRARY_NCCL || kind_is_gpu_work(meaning.kind) ||
        meaning.kind == KIND_LAUNCH)
        return OTF2_PARADIGM_CUDA;
    if (meaning.kind == KIND_SAMPLE || meaning.kind == KIND_STACK_FRAME)
        return OTF2_PARADIGM_SAMPLING;
    return meaning.kind == KIND_OWN_WORK ? OTF2_PARADIGM_MEASUREMENT_SYSTEM
           : meaning.library             ? OTF2_PARADIGM_NONE
                                         : OTF2_PARADIGM_USER;
}

/* The category, and on a second line the meaning unless the names give it. */
static OTF2_StringRef define_description(struct written_definitions *definitions,
                                         const struct site *site)
{
    char meaning[MEANING_TEXT_SIZE], *text;

    if (names_give_meaning(site) && !strchr(site_category(site), '\n'))
        return define_string(definitions, site_category(site));
    need_memory(asprintf(&text, "%s\n%s", site_category(site),
                         meaning_text(site_meaning(site), meaning)) >= 0);
    OTF2_StringRef description = define_string(definitions, text);

    free(text);
    return description;
}

static uint64_t hash_of_description(const struct site *site)
{
    return hash_add_text(meaning_packed(site_meaning(site)), site_category(site));
}

/* As in Score-P, a function of a library is one region, wherever it is called from. */
OTF2_RegionRef define_region(struct written_definitions *definitions, const struct site *site)
{
    struct meaning meaning = site_meaning(site);
    bool has_place = site && site->name && !meaning.library;
    const char *file = has_place ? site->file : meaning.library == LIBRARY_MPI ? "MPI" : "";
    const char *text = site && site->name ? site->name : UNNAMED_SITE;
    uint32_t line = has_place ? site->line : 0, region;

    if (!is_new(&definitions->regions,
                hash_add(hash_add_text(hash_of_description(site), file), line), text, &region))
        return region;
    OTF2_StringRef name = define_string(definitions, text);

    need_success(OTF2_GlobalDefWriter_WriteRegion(
        definitions->writer, region, name, name, define_description(definitions, site),
        role_of(meaning), paradigm_of(meaning), OTF2_REGION_FLAG_NONE,
        define_string(definitions, file), line, 0));
    return region;
}

OTF2_SourceCodeLocationRef define_source_place(struct written_definitions *definitions,
                                               const struct site *site)
{
    uint32_t place;

    if (is_new(&definitions->source_places, site->line, site->file, &place))
        need_success(OTF2_GlobalDefWriter_WriteSourceCodeLocation(
            definitions->writer, place, define_string(definitions, site->file), site->line));
    return place;
}

OTF2_AttributeRef define_attribute(struct written_definitions *definitions, const char *name,
                                   OTF2_Type type)
{
    uint32_t attribute;

    if (is_new(&definitions->attributes, type, name, &attribute))
        need_success(OTF2_GlobalDefWriter_WriteAttribute(definitions->writer, attribute,
                                                         define_string(definitions, name),
                                                         define_string(definitions, ""), type));
    return attribute;
}

OTF2_AttributeRef define_extra(struct written_definitions *definitions, enum extra extra,
                               OTF2_Type type)
{
    if (!definitions->extras[extra])
        definitions->extras[extra] = define_attribute(definitions, extra_names[extra], type) + 1;
    return definitions->extras[extra] - 1;
}

/* The series is the unit. Where there are several, it ends the name too. */
OTF2_MetricRef define_metric(struct written_definitions *definitions, const struct site *site,
                             const char *const *series, const OTF2_Type *types, uint8_t count)
{
    OTF2_MetricMemberRef members[UINT8_MAX];
    uint64_t scope = hash_of_description(site);
    uint32_t metric;

    for (size_t i = 0; i < count; i++)
        scope = hash_add(hash_add_text(scope, series[i]), types[i]);
    if (!is_new(&definitions->metrics, scope, site_name(site), &metric))
        return metric;
    for (size_t i = 0; i < count; i++) {
        char *name;

        need_memory(asprintf(&name, "%s%s%s", site_name(site), count > 1 ? " " : "",
                             count > 1 ? series[i] : "") >= 0);
        members[i] = definitions->member_count++;
        need_success(OTF2_GlobalDefWriter_WriteMetricMember(
            definitions->writer, members[i], define_string(definitions, name),
            define_description(definitions, site), OTF2_METRIC_TYPE_USER, OTF2_METRIC_ABSOLUTE_NEXT,
            types[i], OTF2_BASE_DECIMAL, 0, define_string(definitions, series[i])));
        free(name);
    }
    need_success(OTF2_GlobalDefWriter_WriteMetricClass(definitions->writer, metric, count, members,
                                                       OTF2_METRIC_ASYNCHRONOUS,
                                                       OTF2_RECORDER_KIND_CPU));
    return metric;
}

struct typed_value define_text_value(struct written_definitions *definitions, const char *text)
{
    return (struct typed_value){OTF2_TYPE_STRING, {.stringRef = define_string(definitions, text)}};
}

bool define_detail(struct written_definitions *definitions, const struct detail *detail,
                   const char *prefix, char name[PROCESS_TEXT_SIZE], struct typed_value *value)
{
    bool is_json = detail->type == DETAIL_JSON;

    if (detail->is_field || (is_json && detail->length > LONGEST_STRING) ||
        snprintf(name, PROCESS_TEXT_SIZE, "%s%s%s", prefix, is_json ? JSON_MARK : "",
                 detail->key) >= PROCESS_TEXT_SIZE)
        return false;
    if (detail->type == DETAIL_INTEGER)
        *value = (struct typed_value){OTF2_TYPE_INT64, {.int64 = detail->integer}};
    else if (detail->type == DETAIL_REAL)
        *value = (struct typed_value){OTF2_TYPE_DOUBLE, {.float64 = detail->real}};
    else if (detail->type == DETAIL_BOOL)
        *value = (struct typed_value){OTF2_TYPE_UINT8, {.uint8 = detail->integer != 0}};
    else
        *value = define_text_value(definitions, detail->text);
    return true;
}
