#include "sources/openmp/loaded_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The linker defines these around our code. */
extern const char first_byte[] __asm__("__ehdr_start") HIDDEN;
extern const char end_of_code[] __asm__("__etext") HIDDEN;

bool is_our_code(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)first_byte &&
           (uintptr_t)address < (uintptr_t)end_of_code;
}

bool loaded_file_holds(const struct loaded_file *file, const void *address)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == PT_LOAD &&
            (uintptr_t)address - file->bias - file->segments[i].p_vaddr < file->segments[i].p_memsz)
            return true;
    return false;
}

struct search {
    const void *address; /* or NULL, to count */
    size_t to_skip;
    struct loaded_file found;
};

static int take_if_wanted(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;
    struct loaded_file file = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};

    (void)size;
    if (search->address ? !loaded_file_holds(&file, search->address) : search->to_skip-- > 0)
        return 0;
    search->found = file;
    return 1;
}

struct loaded_file loaded_file_at(const void *address)
{
    struct search search = {.address = address};

    if (address)
        dl_iterate_phdr(take_if_wanted, &search);
    return search.found;
}

struct loaded_file loaded_file_number(size_t index)
{
    struct search search = {.to_skip = index};

    dl_iterate_phdr(take_if_wanted, &search);
    return search.found;
}

/* libc's functions would let a thread be cancelled here, and count as the program's I/O. */
static bool read_at(long fd, void *buffer, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, fd, buffer, size, offset) == (long)size;
}

bool loaded_file_is_stripped(const struct loaded_file *file)
{
    const char *path = file->path && !*file->path ? "/proc/self/exe" : file->path;
    long fd = path ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    ElfW(Ehdr) header;
    ElfW(Shdr) section;

    if (fd < 0)
        return false;
    bool is_stripped = read_at(fd, &header, sizeof header, 0);
    for (size_t i = is_stripped ? header.e_shnum : 0; is_stripped && i--;)
        is_stripped = read_at(fd, &section, sizeof section, header.e_shoff + i * sizeof section) &&
                      section.sh_type != SHT_SYMTAB;
    syscall(SYS_close, fd);
    return is_stripped;
}

static uintptr_t dynamic_value(const struct loaded_file *file, ElfW(Sxword) tag)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(file->bias + file->segments[i].p_vaddr);

        for (; file->segments[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

/* The loader adds the bias to these entries only where it may write to them. */
static const void *dynamic_table(const struct loaded_file *file, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(file, tag);

    return (const void *)(value && value < file->bias ? value + file->bias : value);
}

static bool is_of_openmp(const char *name)
{
    return strncmp(name, "GOMP_", 5) == 0 || strncmp(name, "omp_", 4) == 0;
}

static const void *bound_by(const struct loaded_file *file, const ElfW(Rela) * relocations,
                            size_t size, const char **name)
{
    const ElfW(Sym) *symbols = dynamic_table(file, DT_SYMTAB);
    const char *names = dynamic_table(file, DT_STRTAB);

    for (size_t i = 0; relocations && symbols && names && i < size / sizeof *relocations; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];

        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
            !is_of_openmp(*name = names + symbol->st_name))
            continue;
        const void *target = __atomic_load_n(
            (const void *const *)(file->bias + relocations[i].r_offset), __ATOMIC_RELAXED);
        /* A slot that will be bound at its first call points into the file itself. */
        bool is_bound =
            !loaded_file_holds(file, target) ||
            (symbol->st_shndx != SHN_UNDEF && (uintptr_t)target == file->bias + symbol->st_value);

        if (target && is_bound && !is_our_code(target))
            return target;
    }
    return NULL;
}

const void *loaded_file_bound_function(const struct loaded_file *file, const char **name)
{
    bool has_slots = dynamic_value(file, DT_PLTREL) == DT_RELA;

    return bound_by(file, has_slots ? dynamic_table(file, DT_JMPREL) : NULL,
                    dynamic_value(file, DT_PLTRELSZ), name)
               ?: bound_by(file, dynamic_table(file, DT_RELA), dynamic_value(file, DT_RELASZ),
                           name);
}

#if defined(__x86_64__)
static bool holds_all(const struct loaded_file *file, const char *start, size_t size)
{
    return loaded_file_holds(file, start) && loaded_file_holds(file, start + size - 1);
}

/* The target of the instruction that ends at `end`, if it has this opcode and a relative address.
 */
static const char *target_of(const struct loaded_file *file, const char *end, const char *opcode)
{
    int32_t distance;
    size_t size = strlen(opcode) + sizeof distance;

    if (!holds_all(file, end - size, size) || memcmp(end - size, opcode, strlen(opcode)) != 0)
        return NULL;
    memcpy(&distance, end - sizeof distance, sizeof distance);
    return end + distance;
}

const void *loaded_file_callee(const struct loaded_file *file, const void *return_address)
{
    /* A stub is a jump through a slot, after an endbr64 and a bnd prefix or not. */
    static const size_t stub_sizes[] = {6, 10, 11};
    const char *stub = target_of(file, return_address, "\xe8");
    const char *slot = stub ? NULL : target_of(file, return_address, "\xff\x15");
    const void *function = stub;

    for (size_t i = 0; stub && !slot && i < COUNT_OF(stub_sizes); i++)
        slot = target_of(file, stub + stub_sizes[i], "\xff\x25");
    if (slot && holds_all(file, slot, sizeof function))
        memcpy(&function, slot, sizeof function);
    return function;
}
#else
const void *loaded_file_callee(const struct loaded_file *file, const void *return_address)
{
    (void)file, (void)return_address;
    return NULL;
}
#endif
