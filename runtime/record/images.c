#include "record/images.h"

#include "base/files.h"
#include "base/notice.h"
#include "base/own_stack.h"
#include "record/loader.h"
#include "record/spool.h"
#include "record/state.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct known_image {
    struct image_block block;
    uint64_t unloads; /* the loader's count when this was last seen in its place */
    struct known_image *older;
    char path[];
};

/* Only ever added to, and by one store, so it can be read with no lock. */
static struct known_image *newest;
static const char *file_names[IMAGE_LIMIT];

typedef int image_visitor(struct dl_phdr_info *image, size_t size, void *context);

static bool ask_loader(image_visitor *visit, void *context)
{
    if (!loader_enter())
        return false;
    bool is_answered = dl_iterate_phdr(visit, context);
    loader_leave();
    return is_answered;
}

static int count_unloads(struct dl_phdr_info *image, size_t size, void *unloads)
{
    (void)size;
    *(uint64_t *)unloads = image->dlpi_subs;
    return 1;
}

struct image_search {
    uint64_t address, unloads;
    struct image_block block;
    char path[PATH_MAX];
};

static void find_build_id(struct image_block *block, const char *notes, const ElfW(Phdr) * segment)
{
    size_t mask = segment->p_align == 8 ? 7 : 3;
    ElfW(Nhdr) note;

    for (size_t at = 0; at + sizeof note <= segment->p_filesz;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, value = (name + note.n_namesz + mask) & ~mask;

        if (value + note.n_descsz > segment->p_filesz)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            memcmp(notes + name, "GNU", 4) == 0) {
            block->build_id_size = MIN(note.n_descsz, BUILD_ID_LIMIT);
            memcpy(block->build_id, notes + value, block->build_id_size);
        }
        at = (value + note.n_descsz + mask) & ~mask;
    }
}

static bool is_loaded(const struct dl_phdr_info *image, uint64_t offset)
{
    for (size_t i = 0; i < image->dlpi_phnum; i++)
        if (image->dlpi_phdr[i].p_type == PT_LOAD &&
            offset - image->dlpi_phdr[i].p_vaddr < image->dlpi_phdr[i].p_memsz)
            return true;
    return false;
}

/* Only copies, since the loader's lock is held. */
static int describe_if_holding(struct dl_phdr_info *image, size_t size, void *context)
{
    struct image_search *search = context;
    struct image_block *block = &search->block;

    (void)size;
    if (!is_loaded(image, search->address - image->dlpi_addr))
        return 0;
    *block = (struct image_block){.start = UINT64_MAX, .bias = image->dlpi_addr};
    for (size_t i = 0; i < image->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &image->dlpi_phdr[i];
        uintptr_t start = image->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD) {
            block->start = MIN(block->start, start);
            block->end = MAX(block->end, start + segment->p_memsz);
        } else if (segment->p_type == PT_NOTE && is_loaded(image, segment->p_vaddr)) {
            find_build_id(block, (const char *)start, segment);
        }
    }
    search->unloads = image->dlpi_subs;
    *(char *)mempcpy(search->path, image->dlpi_name, strnlen(image->dlpi_name, PATH_MAX - 1)) = 0;
    return 1;
}

/* The loader has no name for the program, and a relative one may be from another working folder.
 * The kernel knows both. */
static void find_mapped_path(struct image_search *search)
{
    static char text[2 * PATH_MAX];
    struct kept_file maps;
    size_t kept = 0;
    off_t at = 0;

    /* On the sampler's thread, the program may meanwhile close the descriptor and reuse it. */
    IGNORE(kept_file_take(&maps, open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC)));
    for (ssize_t size; (size = pread(maps.fd, text + kept, sizeof text - kept - 1, at)) > 0;
         at += size) {
        char *line = text, *rest;

        text[kept + (size_t)size] = '\0';
        for (char *end; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            if (search->address < strtoull(line, &rest, 16) ||
                search->address >= strtoull(rest + 1, NULL, 16) || !(rest = strchr(rest, '/')))
                continue;
            if (text_ends_with(rest, " (deleted)"))
                *strrchr(rest, ' ') = '\0';
            path_format(search->path, "%s", rest);
        }
        memmove(text, line, kept = strlen(line));
    }
    kept_file_close(&maps);
}

static void define(const struct known_image *image)
{
    spool_define(BLOCK_IMAGE, &image->block, image->path, strlen(image->path) + 1);
}

static void explain_unknown_code(const char *path, const char *problem)
{
    static bool was_told;

    if (!was_told)
        notice("cannot name the functions of %s: %s. They may be shown as (unknown)", path,
               problem);
    was_told = true;
}

static struct known_image *find_or_add(struct image_search *search)
{
    struct image_block *block = &search->block;
    struct known_image *image;
    struct stat status;

    if (*search->path != '/')
        find_mapped_path(search);
    if (!block->build_id_size && stat(search->path, &status) == 0)
        block->changed_ns = file_changed_ns(&status);
    for (image = newest; image; image = image->older) {
        block->image = image->block.image;
        if (memcmp(block, &image->block, sizeof *block) == 0 &&
            strcmp(search->path, image->path) == 0) {
            __atomic_store_n(&image->unloads, search->unloads, __ATOMIC_RELAXED);
            return image;
        }
    }
    size_t size = strlen(search->path) + 1;
    block->image = newest ? newest->block.image + 1 : 1;
    if (block->image >= IMAGE_LIMIT || !(image = malloc(sizeof *image + size))) {
        explain_unknown_code(search->path, block->image < IMAGE_LIMIT
                                               ? OUT_OF_MEMORY
                                               : "the process has too many files of code");
        return NULL;
    }
    *image = (struct known_image){*block, search->unloads, newest};
    memcpy(image->path, search->path, size);
    file_names[block->image] = path_file_name(image->path);
    if (session_is_recording())
        define(image);
    __atomic_store_n(&newest, image, __ATOMIC_RELEASE);
    return image;
}

struct discovery {
    uint64_t address;
    const struct known_image *image;
};

static void discover(void *context)
{
    struct discovery *discovery = context;
    struct image_search search = {.address = discovery->address};

    if (!ask_loader(describe_if_holding, &search))
        return;
    struct session_lock lock = session_lock();
    discovery->image = find_or_add(&search);
    session_unlock(lock);
}

/* Once any library is unloaded, another may have taken its place. */
static const struct known_image *look_up(uint64_t address, uint64_t unloads)
{
    const struct known_image *image = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);

    for (; image; image = image->older)
        if (address >= image->block.start && address < image->block.end &&
            __atomic_load_n(&image->unloads, __ATOMIC_RELAXED) >= unloads)
            return image;
    struct discovery discovery = {address, NULL};
    if (!session_is_locked_here)
        call_on_own_stack(discover, &discovery);
    return discovery.image;
}

void images_locate(uint64_t *addresses, size_t count)
{
    static uint64_t last_unloads;
    uint64_t unloads = __atomic_load_n(&last_unloads, __ATOMIC_RELAXED), before = unloads;
    const struct known_image *image = NULL;

    if (!session_is_locked_here && ask_loader(count_unloads, &unloads) && unloads != before)
        __atomic_store_n(&last_unloads, unloads, __ATOMIC_RELAXED);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = addresses[i];

        if (!image || address < image->block.start || address >= image->block.end)
            image = look_up(address, unloads);
        addresses[i] = image ? location_in(image->block.image, address - image->block.bias)
                             : location_in(0, address);
    }
}

const char *images_path(uint64_t location)
{
    const struct known_image *image = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);

    while (image && image->block.image != location_image(location))
        image = image->older;
    return image ? image->path : "";
}

const char *images_file_name(uint64_t location)
{
    uint32_t image = location_image(location);

    return image < IMAGE_LIMIT && file_names[image] ? file_names[image] : "";
}

bool images_is_ours(uint64_t location)
{
    return strncmp(images_file_name(location), "librankweave", strlen("librankweave")) == 0;
}

void images_define_all(void)
{
    for (const struct known_image *image = newest; image; image = image->older)
        define(image);
}
