#include "trace/formats/otf2/reading/rank_catalog.h"

#include "base/hash.h"
#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum site_source {
    SITE_OF_REGION,
    SITE_OF_METRIC,
    SITE_OF_MEASUREMENT
};

enum {
    MPI_NAME_SIZE = 64
};

struct site_draft {
    const char *name, *category, *function, *file;
    uint32_t line;
    struct meaning meaning;
};

static uint32_t add_site(struct translation *translation, uint64_t key,
                         const struct site_draft *draft)
{
    struct process *process = translation->process;
    uint32_t site = (uint32_t)process->sites.count;
    uint64_t *known = map_insert(&translation->sites, key);

    need_memory(known && process_set_site(process, site,
                                          (const char *[]){draft->name, draft->category,
                                                           draft->function, draft->file},
                                          draft->line));
    process->sites.items[site].meaning = draft->meaning;
    *known = site;
    return site;
}

/* Our description of a region or a metric is its category, and perhaps a line with its meaning. */
static uint32_t add_own_site(struct translation *translation, uint64_t key, struct site_draft draft,
                             OTF2_StringRef description)
{
    char *category = strdup(string_of(translation->definitions, description));

    need_memory(category);
    char *meaning = strrchr(category, '\n');

    if (meaning)
        *meaning++ = '\0';
    draft.category = category;
    if (!meaning || !meaning_parse(meaning, &draft.meaning))
        draft.meaning = meaning_in_own_trace(draft.name, category);
    if (draft.meaning.library == LIBRARY_MPI && !strcmp(draft.file ?: "", "MPI"))
        draft.file = NULL;
    uint32_t site = add_site(translation, key, &draft);

    free(category);
    return site;
}

static const char *category_of(const struct region_definition *region)
{
    switch (region->paradigm) {
    case OTF2_PARADIGM_COMPILER:
    case OTF2_PARADIGM_SAMPLING:
        return "function";
    case OTF2_PARADIGM_OPENMP:
        return "openmp";
    case OTF2_PARADIGM_PTHREAD:
        return "pthread";
    case OTF2_PARADIGM_CUDA:
        return "cuda";
    case OTF2_PARADIGM_HIP:
        return "hip";
    case OTF2_PARADIGM_SHMEM:
        return "shmem";
    case OTF2_PARADIGM_MEASUREMENT_SYSTEM:
        return MEASUREMENT_CATEGORY;
    default:
        return "span";
    }
}

/* Tracers write "MPI_Send()" and Fortran's "mpi_send_" too. False if the name is none of MPI's. */
static bool spell_as_in_c(const char *given, char name[MPI_NAME_SIZE])
{
    size_t length = strcspn(given, "( "), prefix = strcspn(given, "_") + 1;

    if ((strncasecmp(given, "MPI_", 4) != 0 && strncasecmp(given, "MPIX_", 5) != 0) ||
        length >= MPI_NAME_SIZE)
        return false;
    while (length > prefix && given[length - 1] == '_')
        length--;
    for (size_t i = 0; i < length; i++)
        name[i] = (char)(i <= prefix ? toupper((unsigned char)given[i])
                                     : tolower((unsigned char)given[i]));
    name[length] = '\0';
    return length > prefix;
}

/* Not every tracer gives MPI's functions their paradigm. But a function of the program that is
 * merely named like one must not hide the calls that it makes. */
static bool is_mpi_call(const struct archive_definitions *definitions,
                        const struct region_definition *region, const char *given, const char *name)
{
    if (region->paradigm == OTF2_PARADIGM_MPI)
        return true;
    if (definitions->marks_mpi_regions || region->paradigm == OTF2_PARADIGM_COMPILER)
        return false;
    return !strncmp(given, name, strlen(name)) ||
           meaning_of_mpi_function(name).kind != KIND_OTHER_CALL;
}

static uint32_t add_region(struct translation *translation, uint64_t key,
                           const struct region_definition *region, OTF2_StringRef function,
                           const struct place_definition *place)
{
    const struct archive_definitions *definitions = translation->definitions;
    struct site_draft draft = {string_of(definitions, region->name), category_of(region),
                               string_of(definitions, function),
                               string_of(definitions, place ? place->file : region->file),
                               .line = place ? place->line : region->line};
    char name[MPI_NAME_SIZE];

    if (definitions->is_ours)
        return add_own_site(translation, key, draft, region->description);
    draft.meaning = meaning_by_convention(draft.name, draft.category);
    if (definitions->is_of_eztrace) {
        /* It names the program in place of a source file. */
        draft.file = NULL;
        if (!strcmp(draft.name, EZTRACE_EXTENT))
            draft.meaning = (struct meaning){.kind = KIND_PROFILER};
        if (!strcmp(draft.name, EZTRACE_ENDING))
            draft.meaning = (struct meaning){KIND_FINALIZE, LIBRARY_MPI, 0};
    }
    if (spell_as_in_c(draft.name, name) && is_mpi_call(definitions, region, draft.name, name))
        draft = (struct site_draft){name,
                                    "mpi",
                                    "",
                                    place ? draft.file : "",
                                    place ? draft.line : 0,
                                    meaning_of_mpi_function(name)};
    return add_site(translation, key, &draft);
}

uint32_t site_of_region(struct translation *translation, OTF2_RegionRef reference,
                        const struct record_extras *extras)
{
    const struct archive_definitions *definitions = translation->definitions;
    OTF2_StringRef function = has_extra(extras, EXTRA_FUNCTION)
                                  ? extras->values[EXTRA_FUNCTION].stringRef
                                  : OTF2_UNDEFINED_STRING;
    uint64_t key = hash_add(hash_add(SITE_OF_REGION, (uint64_t)function << 32 | extras->place),
                            (uint64_t)extra_number(extras, EXTRA_CALL_SITE, 0) << 32 | reference);
    const uint64_t *known = map_find(&translation->sites, key);

    if (LIKELY(known))
        return (uint32_t)*known;
    const struct region_definition *region = definition_of(&definitions->regions, reference);

    if (!region)
        give_up("the archive is damaged: rank %d enters region %" PRIu32
                ", which %s does not define",
                translation->process->rank, reference, definitions->paths.definitions);
    return add_region(translation, key, region, function,
                      definition_of(&definitions->places, extras->place));
}

uint32_t site_of_metric(struct translation *translation, OTF2_MetricMemberRef reference, size_t cut)
{
    const struct archive_definitions *definitions = translation->definitions;
    const struct member_definition *member = definition_of(&definitions->members, reference);
    uint64_t key = hash_add(hash_add(0, SITE_OF_METRIC), reference);
    const uint64_t *known = map_find(&translation->sites, key);

    if (known)
        return (uint32_t)*known;
    const char *whole = string_of(definitions, member->name);
    char *name = strndup(whole, strlen(whole) - MIN(cut, strlen(whole)));

    need_memory(name);
    struct site_draft draft = {name, .category = "counter"};
    uint32_t site = definitions->is_ours
                        ? add_own_site(translation, key, draft, member->description)
                        : add_site(translation, key, &draft);

    free(name);
    return site;
}

uint32_t site_of_measurement(struct translation *translation, const char *name,
                             struct meaning meaning)
{
    uint64_t key = hash_add_text(SITE_OF_MEASUREMENT, name);
    const uint64_t *known = map_find(&translation->sites, key);

    return known ? (uint32_t)*known
                 : add_site(translation, key,
                            &(struct site_draft){name, MEASUREMENT_CATEGORY, .meaning = meaning});
}

/* The index in the process, or 0 if the group has no ranks. Its runs stay the definition's. */
static uint32_t use_group(struct translation *translation, const struct group *ranks, uint64_t key)
{
    struct process *process = translation->process;
    uint64_t *index = map_insert(&translation->groups, key);

    need_memory(index && ARRAY_EXTEND(process->groups, 1));
    if (!*index && ranks->size) {
        *index = process->groups.count;
        need_memory(ARRAY_PUSH(process->groups, *ranks));
    }
    return (uint32_t)*index;
}

static uint32_t use_defined_group(struct translation *translation, OTF2_GroupRef reference)
{
    const struct group_definition *group =
        definition_of(&translation->definitions->groups, reference);
    struct group own = {0};

    if (!group)
        return 0;
    if (group->type != OTF2_GROUP_TYPE_COMM_SELF || group->paradigm != OTF2_PARADIGM_MPI)
        return use_group(translation, &group->ranks, reference);
    need_memory(map_find(&translation->groups, reference) ||
                group_add_member(&own, translation->process->rank));
    return use_group(translation, &own, reference);
}

static uint32_t add_comm(struct translation *translation, const struct comm_definition *definition)
{
    struct process *process = translation->process;
    const char *name = string_of(translation->definitions, definition->name);
    uint32_t groups[] = {use_defined_group(translation, definition->groups[0]),
                         use_defined_group(translation, definition->groups[1])};
    bool is_in_second = group_place_of(process_group(process, groups[1]), process->rank) != UNKNOWN;
    struct comm comm = {definition->id, groups[is_in_second], groups[!is_in_second],
                        group_place_of(process_group(process, groups[is_in_second]), process->rank),
                        .kind = definition->kind};

    if (comm.own_rank == UNKNOWN)
        return 0;
    if (*name && strcmp(name, "MPI_COMM_WORLD") != 0 && strcmp(name, "MPI_COMM_SELF") != 0)
        need_memory((comm.name = strdup(name)));
    need_memory(ARRAY_EXTEND(process->comms, 1) && ARRAY_PUSH(process->comms, comm));
    return (uint32_t)process->comms.count - 1;
}

struct used_comm use_comm(struct translation *translation, const struct comm_definition *definition)
{
    if (!definition)
        return (struct used_comm){0};
    const uint64_t *known = map_find(&translation->comms, definition->id);

    if (LIKELY(known))
        return (struct used_comm){(uint32_t)(*known >> 1), *known & 1};
    const struct group_definition *group =
        definition_of(&translation->definitions->groups, definition->groups[0]);
    struct used_comm used = {add_comm(translation, definition),
                             group && group->flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS};
    uint64_t *added = map_insert(&translation->comms, definition->id);

    need_memory(added);
    *added = (uint64_t)used.index << 1 | used.has_world_ranks;
    return used;
}

int32_t world_rank_in(const struct translation *translation, struct used_comm comm, uint32_t rank)
{
    const struct process *process = translation->process;

    if (!comm.index || rank >= (uint32_t)process->world_size)
        return UNKNOWN;
    return comm.has_world_ranks ? (int32_t)rank
                                : process_world_rank(process, comm.index, (int32_t)rank);
}
