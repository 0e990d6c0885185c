/* The wrappers of stdio. libc's own calls on descriptors do not come through us, so nothing counts
 * twice. The bytes are those that the program has put or taken, whatever the buffer holds. */
#include "sources/io/interposing.h"
#include "sources/io/streams.h"

#include <stdarg.h>
#include <string.h>

/* Opening and closing. */

static FILE *end_open(uint64_t start_ticks, enum file_function function, FILE *stream)
{
    stream_forget(stream);
    file_open_end(start_ticks, function, stream_descriptor(stream));
    return stream;
}

static uint32_t file_of_closing(const FILE *stream)
{
    uint32_t file = descriptor_closing(stream_descriptor(stream));

    if (file)
        stream_count_inlined_calls(stream, file);
    stream_forget(stream);
    return file;
}

#define OPENS(name, function, closed, parameters, ...)                        \
    WRAPPER(FILE *, name, parameters)                                         \
    {                                                                         \
        file_of_closing(closed);                                              \
        uint64_t start_ticks = file_open_begin();                             \
                                                                              \
        return end_open(start_ticks, IO_##function, NEXT(name)(__VA_ARGS__)); \
    }

OPENS(fopen, fopen, NULL, (const char *path, const char *mode), path, mode)
OPENS(fopen64, fopen, NULL, (const char *path, const char *mode), path, mode)
OPENS(freopen, freopen, stream, (const char *path, const char *mode, FILE *stream), path, mode,
      stream)
OPENS(freopen64, freopen, stream, (const char *path, const char *mode, FILE *stream), path, mode,
      stream)
OPENS(tmpfile, tmpfile, NULL, (void), )
OPENS(tmpfile64, tmpfile, NULL, (void), )

WRAPPER(FILE *, fdopen, (int fd, const char *mode))
{
    FILE *stream = NEXT(fdopen)(fd, mode);

    stream_forget(stream);
    return stream;
}

WRAPPER(int, fclose, (FILE * stream))
{
    struct file_call call = file_call_begin(file_of_closing(stream));
    int result = NEXT(fclose)(stream);

    file_call_end(call, IO_fclose, outcome_of(result));
    return result;
}

/* Calls on one stream. `bytes` is negative for a failure, and the end of a file is none. */

#define ON_STREAM(type, name, function, on, is_timed, bytes, parameters, ...)         \
    WRAPPER(type, name, parameters)                                                   \
    {                                                                                 \
        uint32_t file = stream_file(on);                                              \
        struct file_call call =                                                       \
            file && (is_timed) ? file_call_begin(file) : (struct file_call){file, 0}; \
        type result = NEXT(name)(__VA_ARGS__);                                        \
                                                                                      \
        if (file)                                                                     \
            stream_call_end(call, IO_##function, on, outcome_of(bytes));              \
        return result;                                                                \
    }

#define TIMED(type, name, function, on, ...) ON_STREAM(type, name, function, on, true, __VA_ARGS__)
#define ACTS(name, function, ...) TIMED(int, name, function, stream, result ? -1 : 0, __VA_ARGS__)

ACTS(fflush, fflush, (FILE * stream), stream)
ACTS(fflush_unlocked, fflush, (FILE * stream), stream)
ACTS(fseek, fseek, (FILE * stream, long at, int from), stream, at, from)
ACTS(fseeko, fseek, (FILE * stream, off_t at, int from), stream, at, from)
ACTS(fseeko64, fseek, (FILE * stream, off64_t at, int from), stream, at, from)
ACTS(fsetpos, fseek, (FILE * stream, const void *at), stream, at)
ACTS(fsetpos64, fseek, (FILE * stream, const void *at), stream, at)

WRAPPER(void, rewind, (FILE * stream))
{
    struct file_call call = file_call_begin(stream_file(stream));

    NEXT(rewind)(stream);
    stream_call_end(call, IO_fseek, stream, outcome_of(0));
}

/* Blocks. Asking for bytes in place of items shows an item that was moved only in part. */

#define MOVES_ITEMS(name, function, parameters, ...)                                         \
    WRAPPER(size_t, name, parameters)                                                        \
    {                                                                                        \
        struct file_call call = file_call_begin(stream_file(stream));                        \
        size_t item_size = size, wanted;                                                     \
                                                                                             \
        if (!call.file || __builtin_mul_overflow(size, count, &wanted) || !wanted)           \
            return NEXT(name)(__VA_ARGS__);                                                  \
        size_t items = count;                                                                \
                                                                                             \
        size = 1;                                                                            \
        count = wanted;                                                                      \
        size_t moved = NEXT(name)(__VA_ARGS__);                                              \
                                                                                             \
        stream_call_end(                                                                     \
            call, IO_##function, stream,                                                     \
            (struct outcome){(int64_t)moved, 1, moved < wanted && ferror_unlocked(stream)}); \
        return moved == wanted ? items : moved / item_size;                                  \
    }

#define ITEMS size_t size, size_t count, FILE *stream
MOVES_ITEMS(fread, fread, (void *data, ITEMS), data, size, count, stream)
MOVES_ITEMS(fread_unlocked, fread, (void *data, ITEMS), data, size, count, stream)
MOVES_ITEMS(__fread_chk, fread, (void *data, size_t room, ITEMS), data, room, size, count, stream)
MOVES_ITEMS(__fread_unlocked_chk, fread, (void *data, size_t room, ITEMS), data, room, size, count,
            stream)
MOVES_ITEMS(fwrite, fwrite, (const void *data, ITEMS), data, size, count, stream)
MOVES_ITEMS(fwrite_unlocked, fwrite, (const void *data, ITEMS), data, size, count, stream)

/* Lines. */

#define GETS_LINE(name, ...) \
    TIMED(char *, name, fgets, stream, result ? (int64_t)strlen(result) : 0, __VA_ARGS__)
#define GETS_ANY_LINE(name, ...) TIMED(ssize_t, name, getline, stream, MAX(result, 0), __VA_ARGS__)
#define PUTS_TEXT(name, on, added, ...) \
    TIMED(int, name, fputs, on, result < 0 ? -1 : (int64_t)strlen(text) + (added), __VA_ARGS__)

GETS_LINE(fgets, (char *line, int size, FILE *stream), line, size, stream)
GETS_LINE(fgets_unlocked, (char *line, int size, FILE *stream), line, size, stream)
GETS_LINE(__fgets_chk, (char *line, size_t room, int size, FILE *stream), line, room, size, stream)
GETS_LINE(__fgets_unlocked_chk, (char *line, size_t room, int size, FILE *stream), line, room, size,
          stream)
GETS_ANY_LINE(getline, (char **line, size_t *size, FILE *stream), line, size, stream)
GETS_ANY_LINE(getdelim, (char **line, size_t *size, int end, FILE *stream), line, size, end, stream)
GETS_ANY_LINE(__getdelim, (char **line, size_t *size, int end, FILE *stream), line, size, end,
              stream)
PUTS_TEXT(fputs, stream, 0, (const char *text, FILE *stream), text, stream)
PUTS_TEXT(fputs_unlocked, stream, 0, (const char *text, FILE *stream), text, stream)
PUTS_TEXT(puts, stdout, 1, (const char *text), text)

/* Characters. One that the buffer can serve takes far less time than reading the clock. */

#define GETS(name, on, ...)                                                                  \
    ON_STREAM(int, name, fgetc, on, (on)->_IO_read_ptr >= (on)->_IO_read_end, result != EOF, \
              __VA_ARGS__)
#define PUTS(name, on, ...)                                                     \
    ON_STREAM(int, name, fputc, on, (on)->_IO_write_ptr >= (on)->_IO_write_end, \
              result == EOF ? -1 : 1, __VA_ARGS__)

GETS(fgetc, stream, (FILE * stream), stream)
GETS(fgetc_unlocked, stream, (FILE * stream), stream)
GETS(getc, stream, (FILE * stream), stream)
GETS(getc_unlocked, stream, (FILE * stream), stream)
GETS(_IO_getc, stream, (FILE * stream), stream)
GETS(getchar, stdin, (void), )
GETS(getchar_unlocked, stdin, (void), )
PUTS(fputc, stream, (int character, FILE *stream), character, stream)
PUTS(fputc_unlocked, stream, (int character, FILE *stream), character, stream)
PUTS(putc, stream, (int character, FILE *stream), character, stream)
PUTS(putc_unlocked, stream, (int character, FILE *stream), character, stream)
PUTS(_IO_putc, stream, (int character, FILE *stream), character, stream)
PUTS(putchar, stdout, (int character), character)
PUTS(putchar_unlocked, stdout, (int character), character)

WRAPPER(int, ungetc, (int character, FILE *stream))
{
    struct file_call call = {stream_file(stream), 0};
    int result = NEXT(ungetc)(character, stream);

    stream_call_end(call, IO_ungetc, stream, (struct outcome){-(result != EOF), 1, 0});
    return result;
}

/* Inlined calls come to these when the buffer is empty, or full. */

WRAPPER(int, __uflow, (FILE * stream))
{
    stream_expect_inlined_calls(stream);
    struct file_call call = file_call_begin(stream_file(stream));
    int result = NEXT(__uflow)(stream);

    stream_call_end(call, IO_fgetc, stream, outcome_of(result != EOF));
    return result;
}

WRAPPER(int, __overflow, (FILE * stream, int character))
{
    stream_expect_inlined_calls(stream);
    struct file_call call = file_call_begin(stream_file(stream));
    int result = NEXT(__overflow)(stream, character);

    stream_call_end(call, IO_fputc, stream, outcome_of(result == EOF ? -1 : character != EOF));
    return result;
}

/* Formats. */

TIMED(int, vfprintf, fprintf, stream, result, (FILE * stream, const char *format, va_list values),
      stream, format, values)
TIMED(int, __vfprintf_chk, fprintf, stream, result,
      (FILE * stream, int flag, const char *format, va_list values), stream, flag, format, values)

#define PASSES_LIST(name, parameters, call) \
    LONE_WRAPPER(int, name, parameters)     \
    {                                       \
        return call;                        \
    }

#define PASSES_VALUES(name, parameters, call) \
    LONE_WRAPPER(int, name, parameters)       \
    {                                         \
        RETURN_WITH_VALUES(call);             \
    }

PASSES_VALUES(fprintf, (FILE * stream, const char *format, ...),
              wrap_vfprintf(stream, format, values))
PASSES_VALUES(printf, (const char *format, ...), wrap_vfprintf(stdout, format, values))
PASSES_LIST(vprintf, (const char *format, va_list values), wrap_vfprintf(stdout, format, values))
PASSES_VALUES(__fprintf_chk, (FILE * stream, int flag, const char *format, ...),
              wrap___vfprintf_chk(stream, flag, format, values))
PASSES_VALUES(__printf_chk, (int flag, const char *format, ...),
              wrap___vfprintf_chk(stdout, flag, format, values))
PASSES_LIST(__vprintf_chk, (int flag, const char *format, va_list values),
            wrap___vfprintf_chk(stdout, flag, format, values))

/* clang-format off */
#define SCANNING_CALLS(standard) \
    WRAPPER(int, standard##vfscanf, (FILE *stream, const char *format, va_list values)) \
    { \
        return scan_with(NEXT(standard##vfscanf), stream, format, values); \
    } \
    PASSES_VALUES(standard##fscanf, (FILE *stream, const char *format, ...), \
                  wrap_##standard##vfscanf(stream, format, values)) \
    PASSES_VALUES(standard##scanf, (const char *format, ...), \
                  wrap_##standard##vfscanf(stdin, format, values)) \
    PASSES_LIST(standard##vscanf, (const char *format, va_list values), \
                wrap_##standard##vfscanf(stdin, format, values))
/* clang-format on */

static int scan_with(int (*next)(FILE *, const char *, va_list), FILE *stream, const char *format,
                     va_list values)
{
    uint32_t file = stream_file(stream);

    if (!file)
        return next(stream, format, values);
    struct scan scan = scan_begin(stream);
    struct file_call call = file_call_begin(file);
    int result = next(stream, format, values);

    stream_call_end(call, IO_fscanf, stream, outcome_of(scan_bytes(stream, scan)));
    return result;
}

SCANNING_CALLS()
SCANNING_CALLS(__isoc99_)
SCANNING_CALLS(__isoc23_)
