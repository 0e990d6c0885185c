#include "base/notice.h"

#include "base/files.h"
#include "base/own_stack.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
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

enum {
    PATIENCE_MS = 1000
};

/* Defined by the recorder, so the libraries that are linked to it share its choice. */
extern notice_stream error_stream_now PRIVATE_EXPORT(error_stream_now) __attribute__((weak));

static notice_stream *chosen_stream = error_stream_now;

void notice_choose_stream(notice_stream *stream)
{
    __atomic_store_n(&chosen_stream, stream, __ATOMIC_RELAXED);
}

/* Nobody may be reading a pipe that the program itself never writes to. */
static bool has_room(int fd)
{
    static bool was_full;
    struct pollfd stream = {.fd = fd, .events = POLLOUT};
    bool is_full =
        !poll(&stream, 1, __atomic_load_n(&was_full, __ATOMIC_RELAXED) ? 0 : PATIENCE_MS);

    __atomic_store_n(&was_full, is_full, __ATOMIC_RELAXED);
    return !is_full;
}

__attribute__((format(printf, 1, 0))) static bool print_line(const char *format, va_list arguments)
{
    char line[2 * ERROR_SIZE] = "rankweave: ";
    size_t length = strlen(line);

    vsnprintf(line + length, sizeof line - length, format, arguments);
    make_printable(line);
    length = strlen(line);
    line[length++] = '\n';
    notice_stream *stream = __atomic_load_n(&chosen_stream, __ATOMIC_RELAXED);
    int fd = stream ? stream() : STDERR_FILENO;
    return fd >= 0 && (!stream || has_room(fd)) && file_write_stream(fd, line, length);
}

struct message {
    const char *format;
    va_list arguments;
    bool was_written;
};

#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* checked where notice() is called */
static void print_message(void *context)
{
    struct message *message = context;

    message->was_written = print_line(message->format, message->arguments);
}

static bool print_harmlessly(struct message *message)
{
    int saved_errno = errno, cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    call_on_own_stack(print_message, message);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return message->was_written;
}

void notice(const char *format, ...)
{
    struct message message = {.format = format};

    va_start(message.arguments, format);
    print_harmlessly(&message);
    va_end(message.arguments);
}

bool notice_try(const char *format, ...)
{
    struct message message = {.format = format};

    va_start(message.arguments, format);
    bool was_written = print_harmlessly(&message);
    va_end(message.arguments);
    return was_written;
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
