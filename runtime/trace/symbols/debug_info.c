#include "trace/symbols/debug_info.h"

#include "base/files.h"
#include "trace/symbols/names.h"
#include "trace/symbols/ranges.h"
#include "trace/symbols/shortage.h"

#include <dwarf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    SCOPE_DEPTH_LIMIT = 128
};

struct unit {
    Dwarf_Die lines; /* the skeleton, if the rest is in a .dwo file */
    Dwarf_Die root;
    bool is_indexed;
    ARRAY(Dwarf_Die) functions;
    range_list function_ranges;
};

/* libdw's own searches need .debug_aranges, which clang leaves out, and walk a whole unit for
 * each address. */
struct debug_info {
    Dwarf *dwarf;
    ARRAY(struct unit) units;
    range_list unit_ranges;
};

/* The linker puts what it has discarded at 0. */
static bool add_ranges(range_list *ranges, Dwarf_Die *die, size_t index)
{
    Dwarf_Addr base, start, end;
    size_t before = ranges->count;

    for (ptrdiff_t at = 0; (at = libdw.dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start && start < end && !ARRAY_PUSH(*ranges, (struct range){start, end, index}))
            break;
    return ranges->count > before;
}

/* libdw overlooks that it got no memory for a unit's tables, and crashes when it uses them. */
static bool next_unit(Dwarf *dwarf, Dwarf_CU **at, uint8_t *type, Dwarf_Die *lines,
                      Dwarf_Die *split)
{
    shortage_note();
    errno = 0;
    bool has_next = libdw.dwarf_get_units(dwarf, *at, at, NULL, type, lines, split) == 0;
    if (errno == ENOMEM)
        libdw_give_up();
    return has_next;
}

struct debug_info *debug_info_open(Elf *elf)
{
    Dwarf *dwarf = elf ? libdw.dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    struct debug_info *info = dwarf ? calloc(1, sizeof *info) : NULL;
    Dwarf_Die lines, split;
    uint8_t type;

    if (!info) {
        if (dwarf)
            libdw.dwarf_end(dwarf);
        return NULL;
    }
    info->dwarf = dwarf;
    libdw.dwarf_new_oom_handler(dwarf, libdw_give_up);
    for (Dwarf_CU *at = NULL; ARRAY_RESERVE(info->units, info->units.count + 1) &&
                              next_unit(dwarf, &at, &type, &lines, &split);)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(&info->unit_ranges, &lines, info->units.count))
            info->units.items[info->units.count++] =
                (struct unit){.lines = lines, .root = split.addr ? split : lines};
    ranges_sort(&info->unit_ranges);
    if (info->units.count)
        return info;
    debug_info_close(info);
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static void index_functions(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;

    if (depth == SCOPE_DEPTH_LIMIT || libdw.dwarf_child(parent, &die) != 0)
        return;
    do {
        if (libdw.dwarf_tag(&die) == DW_TAG_subprogram &&
            ARRAY_RESERVE(unit->functions, unit->functions.count + 1) &&
            add_ranges(&unit->function_ranges, &die, unit->functions.count))
            unit->functions.items[unit->functions.count++] = die;
        index_functions(unit, &die, depth + 1);
    } while (libdw.dwarf_siblingof(&die, &die) == 0);
}

static bool find_inner_scope(Dwarf_Die *scope, uint64_t offset)
{
    if (libdw.dwarf_child(scope, scope) != 0)
        return false;
    do {
        int tag = libdw.dwarf_tag(scope);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            libdw.dwarf_haspc(scope, offset) > 0)
            return true;
    } while (libdw.dwarf_siblingof(scope, scope) == 0);
    return false;
}

/* The function that holds the offset, and then the calls inlined there. Returns how many. */
static size_t find_scopes(struct unit *unit, uint64_t offset, Dwarf_Die scopes[SCOPE_DEPTH_LIMIT])
{
    size_t count = 0;

    if (!unit->is_indexed) {
        index_functions(unit, &unit->root, 0);
        ranges_sort(&unit->function_ranges);
        unit->is_indexed = true;
    }
    const struct range *function = ranges_find(&unit->function_ranges, offset);
    if (!function)
        return 0;
    Dwarf_Die scope = scopes[count++] = unit->functions.items[function->value];
    while (count < SCOPE_DEPTH_LIMIT && find_inner_scope(&scope, offset))
        if (libdw.dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            scopes[count++] = scope;
    return count;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return libdw.dwarf_formstring(libdw.dwarf_attr_integrate(die, name, &attribute));
}

/* "/a/build/../b.c" becomes "/a/b.c". Every call's event carries it, so it pays to be short. */
static const char *full_path(Dwarf_Die *unit, const char *file, char path[PATH_MAX])
{
    const char *folder = file && *file != '/' ? text_of(unit, DW_AT_comp_dir) : NULL;

    if (!file || !(folder && *folder == '/' ? path_format(path, "%s/%s", folder, file)
                                            : path_format(path, "%s", file)))
        return "";
    for (char *dot; (dot = strstr(path, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    for (char *dots; *path == '/' && (dots = strstr(path, "/../"));)
        memmove(memrchr(path, '/', (size_t)(dots - path)) ?: path, dots + 3, strlen(dots + 3) + 1);
    return path;
}

/* A file's number is that in the unit which has the attribute. With LTO that is another one. */
static const char *file_of(Dwarf_Die *die, unsigned name, char path[PATH_MAX])
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    Dwarf_Die unit;

    if (libdw.dwarf_formudata(libdw.dwarf_attr_integrate(die, name, &attribute), &number) != 0 ||
        !libdw.dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        libdw.dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return "";
    return full_path(&unit, libdw.dwarf_filesrc(files, number, NULL, NULL), path);
}

static uint32_t line_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line;

    return libdw.dwarf_formudata(libdw.dwarf_attr_integrate(die, name, &attribute), &line) == 0
               ? (uint32_t)line
               : 0;
}

/* Only a linker's name says which class or module a function is in. */
static void name_function(Dwarf_Die *die, const char *symbol, char name[SITE_TEXT_LIMIT])
{
    const char *linked = die ? text_of(die, DW_AT_linkage_name) : NULL;
    const char *plain = die ? text_of(die, DW_AT_name) : NULL;

    *name = '\0';
    if (!(linked && name_from_symbol(linked, name)) &&
        !(symbol && name_from_symbol(symbol, name)) && plain)
        snprintf(name, SITE_TEXT_LIMIT, "%s", plain);
}

bool debug_info_look_up(struct debug_info *info, uint64_t offset, const char *symbol,
                        frame_taker *take, void *context)
{
    char name[SITE_TEXT_LIMIT], file[PATH_MAX], function_file[PATH_MAX];
    Dwarf_Die scopes[SCOPE_DEPTH_LIMIT];
    const struct range *range = ranges_find(&info->unit_ranges, offset);
    struct frame frame = {.function = name, .file = "", .function_file = ""};
    int number = 0;

    if (!range)
        return false;
    struct unit *unit = &info->units.items[range->value];
    Dwarf_Line *line = libdw.dwarf_getsrc_die(&unit->lines, offset);
    if (line && libdw.dwarf_lineno(line, &number) == 0)
        frame.file = full_path(&unit->lines, libdw.dwarf_linesrc(line, NULL, NULL), file);
    frame.line = (uint32_t)number;
    size_t count = find_scopes(unit, offset, scopes);
    if (!count) {
        name_function(NULL, symbol, name);
        take(context, &frame);
    }
    while (count) {
        Dwarf_Die *scope = &scopes[--count];

        name_function(scope, count ? NULL : symbol, name);
        frame.function_file = file_of(scope, DW_AT_decl_file, function_file);
        frame.function_line = line_of(scope, DW_AT_decl_line);
        take(context, &frame);
        frame.file = file_of(scope, DW_AT_call_file, file);
        frame.line = line_of(scope, DW_AT_call_line);
    }
    return true;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->units.count; i++) {
        ARRAY_FREE(info->units.items[i].functions);
        ARRAY_FREE(info->units.items[i].function_ranges);
    }
    ARRAY_FREE(info->units);
    ARRAY_FREE(info->unit_ranges);
    libdw.dwarf_end(info->dwarf);
    free(info);
}
