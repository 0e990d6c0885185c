#include "query/steady_name.h"

#include "base/compiler.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    /* Fewer are more likely a code, a mask or a size. */
    ADDRESS_DIGITS = 9
};

static bool ends_in_source_file(const char *start, const char *end)
{
    static const char *const endings[] = {".py",  ".pyx", ".c",  ".cc",  ".cpp", ".cxx",
                                          ".h",   ".hpp", ".cu", ".cuh", ".hip", ".f",
                                          ".f90", ".rs",  ".go", ".jl",  ".js"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i]);

        if ((size_t)(end - start) > length && strncasecmp(end - length, endings[i], length) == 0)
            return true;
    }
    return false;
}

/* As in "<string>(1): f" or "<eval_with_key>.7(12): f". */
static bool ends_in_generated_file(const char *start, const char *end)
{
    while (end > start && (isdigit((unsigned char)end[-1]) || end[-1] == '.'))
        end--;
    return end > start && end[-1] == '>';
}

/* The length of the "(12)", ":12" or ":12:5" at `next`, which follows the text before `end`. */
static size_t line_number_length(const char *start, const char *end, const char *next)
{
    size_t digits = *next == '(' || *next == ':' ? strspn(next + 1, DIGITS) : 0;

    if (digits && *next == ':')
        return ends_in_source_file(start, end) ? 1 + digits : 0;
    if (!digits || next[1 + digits] != ')')
        return 0;
    return ends_in_source_file(start, end) ||
                   (next[2 + digits] == ':' && ends_in_generated_file(start, end))
               ? 2 + digits
               : 0;
}

static size_t hex_digits_after(const char *text, const char *start)
{
    size_t length = strlen(start);

    return strncmp(text, start, length) == 0 ? strspn(text + length, DIGITS "abcdefABCDEF") : 0;
}

void make_name_steady(char *name)
{
    char *end = name;

    for (const char *next = name; *next;) {
        size_t length;

        if ((length = hex_digits_after(next, " at 0x"))) {
            next += strlen(" at 0x") + length;
        } else if ((length = hex_digits_after(next, "0x")) >= ADDRESS_DIGITS) {
            next += 2 + length;
            *end++ = '0';
            *end++ = 'x';
        } else if ((length = line_number_length(name, end, next))) {
            next += length;
        } else {
            *end++ = *next++;
        }
    }
    *end = '\0';
}

/* The length of a ".constprop.0" or the like at the start of `text`. */
static size_t clone_suffix_length(const char *text)
{
    static const char *const suffixes[] = {".constprop.", ".isra.", ".part.", ".lto_priv.",
                                           ".llvm."};

    for (size_t i = 0; *text == '.' && i < COUNT_OF(suffixes); i++) {
        size_t digits = hex_digits_after(text, suffixes[i]);

        if (digits)
            return strlen(suffixes[i]) + digits;
    }
    return 0;
}

void make_code_name_steady(char *name)
{
    char *end = name;

    make_name_steady(name);
    for (const char *next = name; *next;) {
        size_t length;

        if ((length = hex_digits_after(next, "+0x"))) {
            next += strlen("+0x") + length;
        } else if ((length = hex_digits_after(next, "ProfilerStep#"))) {
            end = mempcpy(end, "ProfilerStep", strlen("ProfilerStep"));
            next += strlen("ProfilerStep#") + length;
        } else if ((length = clone_suffix_length(next))) {
            next += length;
        } else {
            *end++ = *next++;
        }
    }
    *end = '\0';
}
