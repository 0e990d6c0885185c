#include "sources/sample/loaded_files.h"

#include "base/array.h"
#include "base/files.h"
#include "base/hash.h"
#include "record/images.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct loaded_file {
    uint64_t start, end, bias; /* of its code */
    uint64_t layout;           /* tells it from a file that has since taken its name */
    char *path;
    bool is_loaded, was_opened;
    void *contents;
    size_t size;
    Elf *elf;
    Dwarf_CFI *rules;
};

static ARRAY(struct loaded_file) files;
static uint64_t changes_seen;

static uint64_t hash_segments(const ElfW(Phdr) * segments, size_t count)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < count; i++)
        hash = hash_add(hash_add(hash, segments[i].p_vaddr), segments[i].p_filesz);
    return hash;
}

static int count_changes(struct dl_phdr_info *image, size_t size, void *changes)
{
    (void)size;
    *(uint64_t *)changes = image->dlpi_adds + image->dlpi_subs;
    return 1;
}

static int note_file(struct dl_phdr_info *image, size_t size, void *unused)
{
    struct loaded_file file = {.start = UINT64_MAX,
                               .bias = image->dlpi_addr,
                               .layout = hash_segments(image->dlpi_phdr, image->dlpi_phnum),
                               .is_loaded = true};

    (void)size, (void)unused;
    for (size_t i = 0; i < image->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &image->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            file.start = MIN(file.start, file.bias + segment->p_vaddr);
            file.end = MAX(file.end, file.bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    const char *path = image->dlpi_name;
    for (struct loaded_file *known = files.items; known < files.items + files.count; known++) {
        if (known->start == file.start && known->layout == file.layout &&
            strcmp(known->path, path) == 0) {
            known->is_loaded = true;
            return 0;
        }
    }
    if ((file.path = strdup(path)) && !ARRAY_PUSH(files, file))
        free(file.path);
    return 0;
}

static void close_file(struct loaded_file *file)
{
    if (file->rules)
        libdw.dwarf_cfi_end(file->rules);
    libdw.elf_end(file->elf);
    if (file->contents)
        munmap(file->contents, file->size);
    file->rules = NULL;
    file->elf = NULL;
    file->contents = NULL;
}

bool loaded_files_refresh(void)
{
    uint64_t changes = 0;
    bool has_lost_any = false;

    dl_iterate_phdr(count_changes, &changes);
    if (changes == changes_seen)
        return false;
    changes_seen = changes;
    for (size_t i = 0; i < files.count; i++)
        files.items[i].is_loaded = false;
    dl_iterate_phdr(note_file, NULL);
    for (size_t i = files.count; i--;) {
        if (files.items[i].is_loaded)
            continue;
        close_file(&files.items[i]);
        free(files.items[i].path);
        files.items[i] = files.items[--files.count];
        has_lost_any = true;
    }
    return has_lost_any;
}

/* libelf may write to what it is given, so the mappings are private. */
static void *map_contents(struct loaded_file *file, const char *path)
{
    const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    void *contents = MAP_FAILED;
    struct kept_file opened;
    struct stat status;

    file->size = vdso ? vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize : 0;
    if (file->start - (uintptr_t)vdso < file->size) {
        contents =
            mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (contents != MAP_FAILED)
            memcpy(contents, vdso, file->size);
    } else if (kept_file_take(&opened, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK))) {
        if (fstat(opened.fd, &status) == 0)
            contents = mmap(NULL, file->size = (size_t)status.st_size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_NORESERVE, opened.fd, 0);
        kept_file_close(&opened);
    }
    return contents == MAP_FAILED ? NULL : contents;
}

static bool open_as(struct loaded_file *file, const char *path)
{
    size_t count;

    if ((file->contents = map_contents(file, path)))
        file->elf = libdw.elf_memory(file->contents, file->size);
    const ElfW(Phdr) *segments = file->elf ? libdw.elf64_getphdr(file->elf) : NULL;
    if (segments && libdw.elf_getphdrnum(file->elf, &count) == 0 &&
        hash_segments(segments, count) == file->layout)
        file->rules = libdw.dwarf_getcfi_elf(file->elf);
    if (!file->rules)
        close_file(file);
    return file->rules;
}

/* The loader has no name for the program, and a relative one may be from another working folder.
 * The link ends with the first thread, and leads to the loader if that was run as a command. */
static void open_file(struct loaded_file *file)
{
    uint64_t location = file->start;

    file->was_opened = true;
    if (open_as(file, *file->path ? file->path : "/proc/self/exe"))
        return;
    images_locate(&location, 1);
    open_as(file, images_path(location));
}

bool loaded_files_find_frame(uint64_t address, Dwarf_Frame **frame)
{
    for (size_t i = 0; i < files.count; i++) {
        struct loaded_file *file = &files.items[i];

        if (address < file->start || address >= file->end)
            continue;
        if (!file->was_opened)
            open_file(file);
        if (!file->rules ||
            libdw.dwarf_cfi_addrframe(file->rules, address - file->bias, frame) != 0)
            *frame = NULL;
        return true;
    }
    return false;
}

void loaded_files_free(bool is_forked_child)
{
    for (size_t i = 0; !is_forked_child && i < files.count; i++) {
        close_file(&files.items[i]);
        free(files.items[i].path);
    }
    if (is_forked_child)
        files.items = NULL;
    ARRAY_FREE(files);
    changes_seen = 0;
}
