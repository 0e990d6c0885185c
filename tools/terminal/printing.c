#include "terminal/printing.h"

#include "base/notice.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void print_line(const char *format, ...)
{
    char line[2 * ERROR_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    puts(line);
}

void keep_printing_out_of(const char *path)
{
    struct stat output, printed;

    if (path && stat(path, &output) == 0 && fstat(STDOUT_FILENO, &printed) == 0 &&
        !S_ISCHR(output.st_mode) && output.st_dev == printed.st_dev &&
        output.st_ino == printed.st_ino && fflush(stdout) == 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
}
