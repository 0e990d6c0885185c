#include "mpi/entry/bindings.h"

#include "base/array.h"
#include "base/notice.h"
#include "mpi/entry/search.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct loaded_file {
    char *name;
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
};

struct binding {
    void **slot;
    const char *name;
    enum function function;
    enum entry entry;
    bool is_call; /* and so may not be bound yet */
};

/* True ends the walk. */
typedef bool binding_visitor(const struct loaded_file *file, const struct binding *binding,
                             void *context);

static unsigned long long seen_loads;

static const Elf64_Phdr *find_segment(const struct loaded_file *file, Elf64_Word type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

/* 0 if it is absent. */
static uintptr_t dynamic_value(const struct loaded_file *file, Elf64_Sxword tag)
{
    const Elf64_Phdr *segment = find_segment(file, PT_DYNAMIC);

    for (const Elf64_Dyn *item = segment ? (const Elf64_Dyn *)(file->base + segment->p_vaddr)
                                         : NULL;
         item && item->d_tag != DT_NULL; item++)
        if (item->d_tag == tag)
            return item->d_un.d_val;
    return 0;
}

/* The loader adds the base to these, unless the file has them in read-only memory. */
static const void *dynamic_address(const struct loaded_file *file, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(file, tag);

    return (const void *)(address && address < file->base ? address + file->base : address);
}

static bool visit_bindings(const struct loaded_file *file, bool only_weak, binding_visitor *visit,
                           void *context)
{
    const Elf64_Sym *symbols = dynamic_address(file, DT_SYMTAB);
    const char *names = dynamic_address(file, DT_STRTAB);

    /* Whoever tests a weak reference takes its address, and a call does not. */
    for (int is_call = 0; symbols && names && is_call <= !only_weak; is_call++) {
        const Elf64_Rela *table = dynamic_address(file, is_call ? DT_JMPREL : DT_RELA);
        size_t count = dynamic_value(file, is_call ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table;

        /* Most have no symbol, and those come first. */
        for (size_t i = is_call ? 0 : dynamic_value(file, DT_RELACOUNT); table && i < count; i++) {
            const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
            struct binding binding = {(void **)(file->base + table[i].r_offset),
                                      names + symbol->st_name, .is_call = is_call};

            if ((!only_weak ||
                 (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF)) &&
                function_named(binding.name, &binding.function, &binding.entry) &&
                visit(file, &binding, context))
                return true;
        }
    }
    return false;
}

static bool is_writable_at_load(const struct loaded_file *file, uintptr_t address)
{
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + file->segment_count;
         segment++)
        if (segment->p_type == PT_LOAD &&
            address - file->base - segment->p_vaddr < segment->p_memsz)
            return segment->p_flags & PF_W;
    return false;
}

static void rebind(const struct loaded_file *file, const struct binding *binding, void *target)
{
    const Elf64_Phdr *sealed = find_segment(file, PT_GNU_RELRO);
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)binding->slot & -page_size;
    /* The loader seals the pages from that of the segment's start up to that of its end. */
    bool is_sealed = sealed && page >= ((file->base + sealed->p_vaddr) & -page_size) &&
                     page < ((file->base + sealed->p_vaddr + sealed->p_memsz) & -page_size);

    if (!is_writable_at_load(file, (uintptr_t)binding->slot) ||
        (is_sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0))
        return;
    __atomic_store_n(binding->slot, target, __ATOMIC_RELAXED);
    if (is_sealed)
        mprotect((void *)page, page_size, PROT_READ);
}

static bool clear_if_missing(const struct loaded_file *file, const struct binding *binding,
                             void *unused)
{
    (void)unused;
    if (found_mpi.next[binding->function][binding->entry] == (any_function *)missing_function &&
        is_own_symbol(*binding->slot))
        rebind(file, binding, NULL);
    return false;
}

static bool bind_to_own_mpi(const struct loaded_file *file, const struct binding *binding,
                            void *handle)
{
    void *own = look_up(handle, binding->name);

    if (binding->is_call || is_own_symbol(*binding->slot))
        rebind(file, binding, own || !binding->is_call ? own : (void *)missing_function);
    return false;
}

static bool has_any(const struct loaded_file *file, const struct binding *binding, void *unused)
{
    (void)file, (void)binding, (void)unused;
    return true;
}

static struct loaded_file file_of(const struct dl_phdr_info *object)
{
    return (struct loaded_file){NULL, object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum};
}

static int correct_at_start(struct dl_phdr_info *object, size_t size, void *unused)
{
    struct loaded_file file = file_of(object);

    (void)size;
    seen_loads = object->dlpi_adds;
    return visit_bindings(&file, true, clear_if_missing, unused);
}

void bindings_correct_at_start(void)
{
    dl_iterate_phdr(correct_at_start, NULL);
}

struct survey {
    unsigned long long loads;
    size_t files, old_files;
    ARRAY(struct loaded_file) suspects;
};

static int count_file(struct dl_phdr_info *object, size_t size, void *context)
{
    struct survey *survey = context;

    (void)size;
    survey->loads = object->dlpi_adds;
    survey->files++;
    return survey->loads == __atomic_load_n(&seen_loads, __ATOMIC_RELAXED);
}

/* All files have the global MPI if there is one. */
static bool may_have_other_mpi(void)
{
    return found_mpi.scope != RTLD_NEXT;
}

static int list_if_suspect(struct dl_phdr_info *object, size_t size, void *context)
{
    struct survey *survey = context;
    struct loaded_file file = file_of(object);

    (void)size;
    if (survey->old_files)
        survey->old_files--;
    else if (visit_bindings(&file, !may_have_other_mpi(), has_any, NULL) &&
             (file.name = strdup(object->dlpi_name)) && !ARRAY_PUSH(survey->suspects, file))
        free(file.name);
    return 0;
}

static void mention_other_mpi(const void *witness)
{
    static bool has_spoken;
    Dl_info place;

    if (!__atomic_exchange_n(&has_spoken, true, __ATOMIC_RELAXED) && dladdr(witness, &place))
        notice("the program has loaded a second MPI, %s, whose calls are not traced",
               place.dli_fname);
}

/* Opening it waits for a thread that is still loading it, and keeps it from going away. */
static void correct_file(const struct loaded_file *file)
{
    void *handle = dlopen(*file->name ? file->name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *opened = NULL;

    if (handle && dlinfo(handle, RTLD_DI_LINKMAP, &opened) == 0 && opened->l_addr == file->base) {
        void *witness = may_have_other_mpi() && *file->name ? witness_in(handle) : NULL;

        if (witness && witness != found_mpi.witness) {
            mention_other_mpi(witness);
            visit_bindings(file, false, bind_to_own_mpi, handle);
        } else {
            visit_bindings(file, true, clear_if_missing, NULL);
        }
    }
    if (handle)
        dlclose(handle);
}

bool bindings_have_grown(void)
{
    struct survey survey = {0};

    return !dl_iterate_phdr(count_file, &survey);
}

void bindings_correct(void)
{
    struct survey survey = {0};

    if (dl_iterate_phdr(count_file, &survey))
        return;
    /* The loader lists its files in the order in which they came. */
    size_t new_files =
        survey.loads - __atomic_exchange_n(&seen_loads, survey.loads, __ATOMIC_RELAXED);
    survey.old_files = survey.files - MIN(new_files, survey.files);
    dl_iterate_phdr(list_if_suspect, &survey);
    for (size_t i = 0; i < survey.suspects.count; i++) {
        correct_file(&survey.suspects.items[i]);
        free(survey.suspects.items[i].name);
    }
    ARRAY_FREE(survey.suspects);
}
