/* elfutils, loaded privately at first need. Its libdwfl part is left alone: that is what would ask
 * a debuginfod server. */
#ifndef RANKWEAVE_LIBDW_LIBDW_H
#define RANKWEAVE_LIBDW_LIBDW_H

#include "base/compiler.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <stdbool.h>

#define LIBDW_FUNCTIONS(X)     \
    X(dwarf_attr_integrate)    \
    X(dwarf_begin_elf)         \
    X(dwarf_cfi_addrframe)     \
    X(dwarf_cfi_end)           \
    X(dwarf_child)             \
    X(dwarf_cu_die)            \
    X(dwarf_end)               \
    X(dwarf_filesrc)           \
    X(dwarf_formstring)        \
    X(dwarf_formudata)         \
    X(dwarf_frame_cfa)         \
    X(dwarf_frame_info)        \
    X(dwarf_frame_register)    \
    X(dwarf_get_units)         \
    X(dwarf_getcfi_elf)        \
    X(dwarf_getsrc_die)        \
    X(dwarf_getsrcfiles)       \
    X(dwarf_haspc)             \
    X(dwarf_lineno)            \
    X(dwarf_linesrc)           \
    X(dwarf_new_oom_handler)   \
    X(dwarf_ranges)            \
    X(dwarf_siblingof)         \
    X(dwarf_tag)               \
    X(dwelf_elf_gnu_build_id)  \
    X(dwelf_elf_gnu_debuglink) \
    X(elf64_getphdr)           \
    X(elf_begin)               \
    X(elf_end)                 \
    X(elf_getdata)             \
    X(elf_getphdrnum)          \
    X(elf_memory)              \
    X(elf_nextscn)             \
    X(elf_rawfile)             \
    X(elf_strptr)              \
    X(elf_version)             \
    X(gelf_getshdr)            \
    X(gelf_getsym)

#define LIBDW_FIELD(name) __typeof__(name) *(name);
extern struct libdw {
    LIBDW_FUNCTIONS(LIBDW_FIELD)
    void (*release)(void *); /* the free() that goes with its malloc() */
} libdw;

MUST_CHECK bool libdw_load(void);
/* In a namespace of its own, for a program that may yet load another zlib or liblzma. */
MUST_CHECK bool libdw_load_apart(void);

/* When memory runs out, libdw ends the process, unless it is given a function that does not return.
 * Give it libdw_give_up(), and call it only within libdw_guard(), which is then false. What the
 * work was using is left in an unknown state. The caller serialises calls. */
MUST_CHECK bool libdw_guard(void (*work)(void *context), void *context);
void libdw_give_up(void) __attribute__((noreturn));

#endif
