#include "base/notice.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void make_printable(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f)
            at[0] = at[1] = '?';
        else if (*at < ' ' || *at == 0x7f)
            *at = '?';
    }
}

void notice(const char *format, ...)
{
    int saved_errno = errno;
    char line[2 * ERROR_SIZE] = "rankweave: ";
    size_t length = strlen(line);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    make_printable(line);
    length = strlen(line);
    line[length++] = '\n';
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
        continue;
    errno = saved_errno;
}

const char *shell_quote(const char *word, char *quoted, size_t size)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    size_t length = 0;

    if (*word && !word[strspn(word, plain)]) {
        snprintf(quoted, size, "%s", word);
        return quoted;
    }
    quoted[length++] = '\'';
    for (; *word && length + 6 < size; word++) {
        if (*word == '\'') {
            quoted[length++] = '\'';
            quoted[length++] = '\\';
            quoted[length++] = '\'';
        }
        quoted[length++] = *word;
    }
    quoted[length++] = '\'';
    quoted[length] = '\0';
    return quoted;
}
