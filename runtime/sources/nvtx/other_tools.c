#include "sources/nvtx/other_tools.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct image {
    const char *bytes;
    size_t size;
};

/* NULL unless it lies within the file. */
static const void *part_of(struct image image, size_t offset, size_t size)
{
    return offset <= image.size && size <= image.size - offset ? image.bytes + offset : NULL;
}

static uintptr_t find_in_table(struct image image, const ElfW(Shdr) * table,
                               const ElfW(Shdr) * texts, const char *name)
{
    const ElfW(Sym) *symbols = part_of(image, table->sh_offset, table->sh_size);
    size_t name_size = strlen(name) + 1;

    for (size_t i = 0; symbols && i < table->sh_size / sizeof *symbols; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_OBJECT || symbols[i].st_size != sizeof(void *))
            continue;
        const char *found = part_of(image, texts->sh_offset + symbols[i].st_name, name_size);
        if (found && memcmp(found, name, name_size) == 0)
            return symbols[i].st_value;
    }
    return 0;
}

static uintptr_t find_pointer(struct image image, const char *name)
{
    const ElfW(Ehdr) *header = part_of(image, 0, sizeof *header);
    const ElfW(Shdr) *sections =
        header ? part_of(image, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;

    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            return find_in_table(image, &sections[i], &sections[sections[i].sh_link], name);
    return 0;
}

static struct link_map *module_at(const void *address)
{
    struct link_map *module = NULL;
    Dl_info unused;

    return dladdr1(address, &unused, (void **)&module, RTLD_DL_LINKMAP) ? module : NULL;
}

/* A tool that is linked in sets a pointer which NVTX's header hides from dlsym(). Only the
 * executable is searched for it, since libraries with NVTX are many, and some are huge. */
static void *linked_in_entry(const char *pointer_name, const void *caller)
{
    const struct link_map *module = module_at(caller);
    int fd = module && !module->l_prev ? open("/proc/self/exe", O_RDONLY | O_CLOEXEC) : -1;
    struct stat status;

    if (fd < 0)
        return NULL;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return NULL;
    uintptr_t offset = find_pointer((struct image){bytes, size}, pointer_name);
    munmap(bytes, size);
    return offset ? *(void **)(module->l_addr + offset) : NULL;
}

void *other_tools_entry(const char *name, const void *caller)
{
    int saved_errno = errno;
    char symbol[64];

    snprintf(symbol, sizeof symbol, "%sPreinject", name);
    void *entry = dlsym(RTLD_DEFAULT, symbol);
    dlerror();
    snprintf(symbol, sizeof symbol, "%s_fnptr", name);
    entry = entry ? entry : linked_in_entry(symbol, caller);
    errno = saved_errno;
    return entry;
}
