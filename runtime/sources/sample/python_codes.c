#include "sources/sample/python_codes.h"

#include "base/array.h"
#include "base/binary_search.h"
#include "base/hash.h"
#include "cpython/files.h"
#include "record/python_places.h"

#include <sys/uio.h>

enum {
    CODE_LIMIT = 1 << 14,
    RECENT_PLACES = 8,
    HEAD_SIZE = CPYTHON_CODE_LINES + sizeof(uint64_t),
    TEXT_PIECE_LIMIT = 256
};

/* The bytes that make a code object what it is. */
enum piece {
    PIECE_HEAD,
    PIECE_NAME,
    PIECE_FILE,
    PIECE_LINES,
    PIECE_COUNT
};

struct known_code {
    struct cpython_code head;
    struct iovec pieces[PIECE_COUNT];
    uint64_t fingerprint, since_ns;
    struct {
        uint64_t instruction, location;
    } recent[RECENT_PLACES];
    bool is_our_wrapper;
    const char *file;
    char function[]; /* and then the file */
};

static ARRAY(struct known_code *) codes; /* by address */

/* One system call. 0 if they cannot be read. */
static uint64_t fingerprint_of(const struct cpython *python, const struct iovec *pieces)
{
    const size_t fields[] = {CPYTHON_OBJECT_TYPE, CPYTHON_OBJECT_LENGTH, CPYTHON_CODE_FILE,
                             CPYTHON_CODE_NAME, CPYTHON_CODE_LINES};
    unsigned char bytes[HEAD_SIZE + (PIECE_COUNT - 1) * TEXT_PIECE_LIMIT];
    size_t size = 0;

    for (size_t i = 0; i < PIECE_COUNT; i++)
        size += pieces[i].iov_len;
    if (process_vm_readv(python->process, &(struct iovec){bytes, size}, 1, pieces, PIECE_COUNT,
                         0) != (ssize_t)size)
        return 0;
    uint64_t hash = hash_add_bytes(0, bytes + python->layout->code_first_line, sizeof(int32_t));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        hash = hash_add(hash, cpython_word_in(bytes, fields[i]));
    return hash_add_bytes(hash, bytes + HEAD_SIZE, size - HEAD_SIZE) | 1;
}

/* The end of a text or a table, which is where those with the same beginning differ. */
static struct iovec end_of(const struct cpython *python, uint64_t object, size_t data_offset)
{
    uint64_t length = cpython_word(python, object + CPYTHON_OBJECT_LENGTH);
    uint64_t size = MIN(length, (uint64_t)TEXT_PIECE_LIMIT);

    return (struct iovec){(void *)(uintptr_t)(object + data_offset + length - size), size};
}

static size_t data_offset_of(const struct cpython *python, uint64_t text)
{
    return cpython_word(python, text + CPYTHON_TEXT_STATE) & CPYTHON_TEXT_IS_ASCII
               ? python->layout->ascii_data
               : python->layout->text_data;
}

static struct known_code *learn(const struct cpython *python, uint64_t address, uint64_t time_ns)
{
    struct cpython_names names;
    struct cpython_code head;

    if (!cpython_read_code(python, address, &head) || !cpython_read_names(python, &head, &names))
        return NULL;
    size_t function_size = strlen(names.function) + 1, file_size = strlen(names.file) + 1;
    struct known_code *code = malloc(sizeof *code + function_size + file_size);
    if (!code)
        return NULL;
    *code = (struct known_code){
        .head = head,
        .pieces = {[PIECE_HEAD] = {(void *)(uintptr_t)address, HEAD_SIZE},
                   [PIECE_NAME] = end_of(python, head.name, data_offset_of(python, head.name)),
                   [PIECE_FILE] = end_of(python, head.file, data_offset_of(python, head.file)),
                   [PIECE_LINES] = end_of(python, head.lines, CPYTHON_BYTES_DATA)},
        .since_ns = time_ns,
        .is_our_wrapper = python_file_is_our_wrapper(names.file)};
    code->file =
        memcpy(mempcpy(code->function, names.function, function_size), names.file, file_size);
    if ((code->fingerprint = fingerprint_of(python, code->pieces)))
        return code;
    free(code);
    return NULL;
}

static bool starts_by(const void *unused, size_t index, int64_t address)
{
    (void)unused;
    return codes.items[index]->head.start <= (uint64_t)address;
}

static size_t count_starting_by(uint64_t address)
{
    return lower_bound(NULL, 0, codes.count, (int64_t)address, starts_by);
}

static bool check_or_drop(const struct cpython *python, size_t index)
{
    struct known_code **at = &codes.items[index];

    if (fingerprint_of(python, (*at)->pieces) == (*at)->fingerprint)
        return true;
    free(*at);
    memmove(at, at + 1, (--codes.count - index) * sizeof(struct known_code *));
    return false;
}

struct known_code *python_codes_at(const struct cpython *python, uint64_t address, uint64_t time_ns)
{
    uint64_t start = address + python->layout->code_instructions;
    size_t index = count_starting_by(start);

    if (index && codes.items[index - 1]->head.start == start && check_or_drop(python, --index))
        return codes.items[index];
    if (codes.count == CODE_LIMIT) {
        python_codes_free(false);
        index = 0;
    }
    struct known_code *code =
        ARRAY_RESERVE(codes, codes.count + 1) ? learn(python, address, time_ns) : NULL;
    if (!code)
        return NULL;
    memmove(&codes.items[index + 1], &codes.items[index],
            (codes.count++ - index) * sizeof(struct known_code *));
    return codes.items[index] = code;
}

struct known_code *python_codes_holding(const struct cpython *python, uint64_t instruction,
                                        uint64_t time_ns)
{
    size_t index = count_starting_by(instruction);

    return index-- && instruction < codes.items[index]->head.end &&
                   codes.items[index]->since_ns <= time_ns && check_or_drop(python, index)
               ? codes.items[index]
               : NULL;
}

const struct cpython_code *known_code_head(const struct known_code *code)
{
    return &code->head;
}

bool known_code_is_our_wrapper(const struct known_code *code)
{
    return code->is_our_wrapper;
}

uint64_t known_code_locate(const struct cpython *python, struct known_code *code,
                           uint64_t instruction)
{
    size_t slot = hash_add(0, instruction) % RECENT_PLACES;

    if (code->recent[slot].instruction != instruction) {
        code->recent[slot].instruction = instruction;
        code->recent[slot].location =
            python_places_locate(code->function, code->file, (uint32_t)code->head.first_line,
                                 cpython_line(python, &code->head, instruction));
    }
    return code->recent[slot].location;
}

void python_codes_free(bool is_forked_child)
{
    for (size_t i = 0; !is_forked_child && i < codes.count; i++)
        free(codes.items[i]);
    if (is_forked_child)
        codes.items = NULL;
    ARRAY_FREE(codes);
}
