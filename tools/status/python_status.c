#include "status/python_status.h"

#include "base/files.h"
#include "cpython/code.h"
#include "cpython/files.h"
#include "trace/sources/samples/catalog.h"

enum {
    READING_ATTEMPTS = 20
};

static bool add_line(struct python_status *status, const char *function, const char *file,
                     uint32_t number)
{
    struct python_line line = {strdup(function), strdup(file), number};

    if (line.function && line.file && ARRAY_PUSH(status->stack, line))
        return true;
    free(line.function);
    free(line.file);
    return false;
}

/* A process elsewhere, or a later one with the same pid, does not have the token. */
static bool has_token(const struct cpython *python, const struct python_block *block)
{
    uint64_t token;

    return cpython_read(python, block->token_address, &token, sizeof token) &&
           token == block->token;
}

static size_t walk_main_thread(const struct cpython *python, struct cpython_frame *frames)
{
    uint64_t thread = cpython_find_thread(python, python->process, 0);

    return thread ? cpython_walk(python, thread, frames, PYTHON_STACK_LIMIT) : 0;
}

/* The process runs on, so its frames count only if they are the same before and after we have named
 * them. The `skipped` innermost ones are left out. */
static bool try_reading(struct python_status *status, const struct cpython *python, size_t skipped)
{
    struct cpython_frame before[PYTHON_STACK_LIMIT], after[PYTHON_STACK_LIMIT];
    size_t count = walk_main_thread(python, before);
    struct cpython_place place;
    bool is_steady = count > skipped;

    for (size_t i = skipped; is_steady && i < count; i++) {
        enum cpython_finding finding = cpython_read_place(python, &before[i], &place);

        is_steady = finding != CPYTHON_UNREADABLE;
        if (finding == CPYTHON_FOUND &&
            !add_line(status, place.names.function, place.names.file, place.line))
            return false;
    }
    size_t later_count = is_steady ? walk_main_thread(python, after) : 0;
    is_steady = is_steady && later_count >= count - skipped;
    for (size_t i = 1; is_steady && i <= count - skipped; i++)
        is_steady = before[count - i].code == after[later_count - i].code;
    if (!is_steady)
        python_status_free(status);
    return true;
}

static bool read_process(struct python_status *status, const struct python_block *block, pid_t pid)
{
    struct cpython_pages pages;
    struct cpython python = {pid, &pages, block->runtime, block->code_type, NULL};

    if (pid <= 0 || !has_token(&python, block) || !cpython_recognise(&python, block->version))
        return true;
    for (size_t i = 0; i < READING_ATTEMPTS && !status->stack.count; i++)
        if (!try_reading(status, &python,
                         i < READING_ATTEMPTS / 2 ? 0 : i + 1 - READING_ATTEMPTS / 2))
            return false;
    if (!has_token(&python, block))
        python_status_free(status);
    status->is_live = status->stack.count;
    return true;
}

static void keep_only_sampler(struct spool_file *file)
{
    size_t kept = 0;

    for (size_t i = 0; i < file->threads.count; i++) {
        uint32_t thread = file->chunks.items[file->threads.items[i].first].header.thread;

        if (thread < file->process->threads.count &&
            strcmp(file->process->threads.items[thread].name, SAMPLER_THREAD_NAME) == 0)
            file->threads.items[kept++] = file->threads.items[i];
    }
    file->threads.count = kept;
}

struct sampled_stack {
    uint64_t locations[SAMPLE_DEPTH_LIMIT]; /* outermost first */
    size_t depth;
};

/* A frame of the interpreter's stands for Python frames that are not known, and ends the list. */
static size_t list_python_places(const struct code *code, const struct sampled_stack *stack,
                                 const struct python_place *places[PYTHON_STACK_LIMIT])
{
    size_t count = 0;

    for (size_t i = stack->depth; i-- && count < PYTHON_STACK_LIMIT;) {
        const struct image *image = code_image(code, stack->locations[i]);
        const struct python_place *place = code_python_place(code, stack->locations[i]);

        if (image && python_file_is_interpreter(path_file_name(image->path)))
            break;
        if (place)
            places[count++] = place;
    }
    return count;
}

static bool read_last_sample(struct python_status *status, struct spool_file *file)
{
    const struct python_place *places[PYTHON_STACK_LIMIT];
    struct sampled_stack stack = {0};
    size_t count = 0;
    struct sampler_note note;
    struct cursor cursor;

    keep_only_sampler(file);
    cursor_start(&cursor, file);
    for (const struct record *record; (record = cursor_record(&cursor)); cursor_advance(&cursor)) {
        if (!sampler_note_of(record, &note) || note.kind != SAMPLER_SAMPLE ||
            note.head.thread != file->process->system_id)
            continue;
        stack.depth = note.head.shared <= stack.depth ? note.head.shared + note.location_count : 0;
        for (size_t i = note.head.shared; i < stack.depth; i++)
            stack.locations[i] = sampler_note_location(&note, i - note.head.shared);
        count = list_python_places(&file->definitions.code, &stack, places) ?: count;
    }
    bool has_memory = !cursor.out_of_memory;
    cursor_free(&cursor);
    for (size_t i = 0; has_memory && i < count; i++)
        has_memory = add_line(status, places[i]->function, places[i]->file, places[i]->line);
    return has_memory;
}

bool python_status_read(struct python_status *status, int spool_fd, bool takes_sample)
{
    struct process process = {0};
    struct spool_file file;
    const struct python_block *block = &file.definitions.code.python;
    char error[ERROR_SIZE];
    bool has_memory = true;

    if (spool_file_open(&file, spool_fd, &process, error) && block->token) {
        if (process.is_alive)
            has_memory = read_process(status, block, (pid_t)process.system_id);
        spool_file_take_waypoint(&file, UINT64_MAX);
        if (has_memory && takes_sample && !status->is_live)
            has_memory = read_last_sample(status, &file);
    }
    spool_file_close(&file);
    process_free(&process);
    return has_memory;
}

void python_status_free(struct python_status *status)
{
    for (size_t i = 0; i < status->stack.count; i++) {
        free(status->stack.items[i].function);
        free(status->stack.items[i].file);
    }
    ARRAY_FREE(status->stack);
}
