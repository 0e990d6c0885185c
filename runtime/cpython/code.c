#include "cpython/code.h"

#include "cpython/files.h"

enum {
    CODE_HEAD_LIMIT = 256,
    LONGEST_CHARACTER = 4,
    LINE_TABLE_LIMIT = 1 << 24
};

/* The kinds of entry in a line table. Those below the first stay on the line. */
enum {
    ENTRY_ONE_LINE = 10, /* this and the next two go 0, 1 and 2 lines on */
    ENTRY_NO_COLUMNS = 13,
    ENTRY_LONG = 14,
    ENTRY_NO_LINE = 15,
    ENTRY_START = 0x80
};

static uint32_t int_in(const unsigned char *copy, size_t offset)
{
    uint32_t number;

    memcpy(&number, copy + offset, sizeof number);
    return number;
}

bool cpython_read_code(const struct cpython *python, uint64_t address, struct cpython_code *code)
{
    const struct cpython_layout *layout = python->layout;
    uint64_t start = address + layout->code_instructions;
    unsigned char head[CODE_HEAD_LIMIT];

    if (!cpython_read(python, address, head, layout->code_instructions) ||
        cpython_word_in(head, CPYTHON_OBJECT_TYPE) != python->code_type)
        return false;
    *code = (struct cpython_code){
        .start = start,
        .end = start + CPYTHON_INSTRUCTION_SIZE * cpython_word_in(head, CPYTHON_OBJECT_LENGTH),
        .body =
            start + CPYTHON_INSTRUCTION_SIZE * (uint64_t)int_in(head, layout->code_first_traceable),
        .name = cpython_word_in(head, CPYTHON_CODE_NAME),
        .file = cpython_word_in(head, CPYTHON_CODE_FILE),
        .lines = cpython_word_in(head, CPYTHON_CODE_LINES),
        .first_line = int_in(head, layout->code_first_line)};
    return true;
}

/* Python keeps a path's undecodable bytes as surrogates. */
static char *put_character(char *to, uint32_t character)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};

    if ((character >= 0xd800 && character < 0xe000) || character > 0x10ffff)
        character = '?';
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *to++ = (char)(leads[more] | character >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return to;
}

static bool read_text(const struct cpython *python, uint64_t address, char *text, size_t size)
{
    unsigned char head[CPYTHON_TEXT_STATE + 1];
    const char *last = text + size - LONGEST_CHARACTER - 1;

    if (!cpython_read_paged(python, address, head, sizeof head))
        return false;
    uint64_t length = MIN(cpython_word_in(head, CPYTHON_OBJECT_LENGTH), size - 1);
    unsigned state = head[CPYTHON_TEXT_STATE], width = state >> CPYTHON_TEXT_WIDTH_SHIFT & 7;
    if (!(state & CPYTHON_TEXT_IS_COMPACT) || (width != 1 && width != 2 && width != 4))
        return false;
    if (state & CPYTHON_TEXT_IS_ASCII) {
        text[length] = '\0';
        return cpython_read_paged(python, address + python->layout->ascii_data, text, length);
    }
    for (uint64_t i = 0; i < length && text <= last; i++) {
        uint32_t character = 0;

        if (!cpython_read_paged(python, address + python->layout->text_data + i * width, &character,
                                width))
            return false;
        text = put_character(text, character);
    }
    *text = '\0';
    return true;
}

bool cpython_read_names(const struct cpython *python, const struct cpython_code *code,
                        struct cpython_names *names)
{
    return read_text(python, code->name, names->function, sizeof names->function) &&
           read_text(python, code->file, names->file, sizeof names->file);
}

struct table_reader {
    const struct cpython *python;
    uint64_t address, end;
    size_t taken, count;
    unsigned char bytes[256];
};

/* -1 at the end. */
ALWAYS_INLINE int next_byte(struct table_reader *table)
{
    if (table->taken == table->count) {
        size_t count = MIN(table->end - table->address, sizeof table->bytes);

        if (!count || !cpython_read_paged(table->python, table->address, table->bytes, count))
            return -1;
        table->address += count;
        table->count = count;
        table->taken = 0;
    }
    return table->bytes[table->taken++];
}

/* Six bits to a byte, the lowest first, with the sign in the very lowest. */
static int64_t next_signed(struct table_reader *table)
{
    int64_t value = 0;

    for (int shift = 0, byte; shift < 36 && (byte = next_byte(table)) >= 0; shift += 6) {
        value |= (int64_t)(byte & 0x3f) << shift;
        if (!(byte & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

uint32_t cpython_line(const struct cpython *python, const struct cpython_code *code,
                      uint64_t instruction)
{
    uint64_t size = cpython_word(python, code->lines + CPYTHON_OBJECT_LENGTH);
    uint64_t data = code->lines + CPYTHON_BYTES_DATA, covered = code->start;
    struct table_reader table;
    int64_t line = (int64_t)code->first_line;

    table.python = python;
    table.address = data;
    table.end = data + MIN(size, (uint64_t)LINE_TABLE_LIMIT);
    table.taken = table.count = 0;
    for (int byte; (byte = next_byte(&table)) >= 0;) {
        int kind = byte >> 3 & 0xf;

        if (!(byte & ENTRY_START))
            continue;
        if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
            line += next_signed(&table);
        else if (kind >= ENTRY_ONE_LINE && kind != ENTRY_NO_LINE)
            line += kind - ENTRY_ONE_LINE;
        covered += CPYTHON_INSTRUCTION_SIZE * (uint64_t)((byte & 7) + 1);
        if (instruction < covered)
            return kind == ENTRY_NO_LINE || line < 0 ? 0 : (uint32_t)line;
    }
    return 0;
}

enum cpython_finding cpython_read_place(const struct cpython *python,
                                        const struct cpython_frame *frame,
                                        struct cpython_place *place)
{
    struct cpython_code code;

    if (!cpython_read_code(python, frame->code, &code) || frame->instruction > code.end)
        return CPYTHON_UNREADABLE;
    if (!cpython_has_begun(frame, &code))
        return CPYTHON_LEFT_OUT;
    if (!cpython_read_names(python, &code, &place->names))
        return CPYTHON_UNREADABLE;
    if (python_file_is_our_wrapper(place->names.file))
        return CPYTHON_LEFT_OUT;
    place->line = cpython_line(python, &code, frame->instruction);
    place->first_line = (uint32_t)code.first_line;
    return CPYTHON_FOUND;
}
