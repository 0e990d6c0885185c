#include "trace/symbols/image_file.h"

#include "base/notice.h"
#include "trace/symbols/debug_info.h"
#include "trace/symbols/elf_file.h"
#include "trace/symbols/function_starts.h"
#include "trace/symbols/names.h"
#include "trace/symbols/symbol_table.h"

struct image_file {
    struct elf_file own, separate;
    struct symbol_table symbols;
    struct debug_info *debug_info;
};

bool image_file_guard(void (*work)(void *context), void *context)
{
    return libdw_guard(work, context);
}

struct image_file *image_file_open(const struct image *image, const char **problem)
{
    /* Such as the kernel's vDSO. */
    if (*image->path != '/') {
        *problem = NULL;
        return NULL;
    }
    if (!libdw_load()) {
        *problem = "libdw.so.1 cannot be loaded";
        return NULL;
    }
    struct image_file *file = calloc(1, sizeof *file);
    *problem = file ? elf_file_open(&file->own, image) : OUT_OF_MEMORY;
    if (file && !(file->debug_info = debug_info_open(file->own.elf)) &&
        elf_file_open_debug(&file->separate, image, &file->own))
        file->debug_info = debug_info_open(file->separate.elf);
    if (!file || (!file->own.elf && !file->separate.elf)) {
        free(file);
        return NULL;
    }
    if (!symbol_table_read(&file->symbols, file->own.elf, SHT_SYMTAB) &&
        !symbol_table_read(&file->symbols, file->separate.elf, SHT_SYMTAB))
        IGNORE(symbol_table_read(&file->symbols, file->own.elf, SHT_DYNSYM));
    return file;
}

void image_file_look_up(struct image_file *file, uint64_t offset, frame_taker *take, void *context)
{
    const char *symbol = symbol_table_find(&file->symbols, offset);
    char name[SITE_TEXT_LIMIT];

    if ((file->debug_info && debug_info_look_up(file->debug_info, offset, symbol, take, context)) ||
        !symbol)
        return;
    name_from_symbol(symbol, name);
    take(context, &(struct frame){.function = name, .file = "", .function_file = ""});
}

uint64_t image_file_function_start(struct image_file *file, uint64_t offset)
{
    return function_start(file->own.elf, offset);
}

void image_file_close(struct image_file *file)
{
    debug_info_close(file->debug_info);
    ARRAY_FREE(file->symbols.functions);
    elf_file_close(&file->separate);
    elf_file_close(&file->own);
    free(file);
}
