#include "trace/formats/otf2/conventions/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The worker's answer is this, or a sentence. */
#define SUCCESS_ANSWER "\n"

enum {
    INTERRUPTION_CHECK_MS = 50
};

static int answer_fd = -1;
static __thread char expectation[ERROR_SIZE];

/* It is safe in a signal handler. */
static _Noreturn void answer(const char *text)
{
    static atomic_flag has_answered = ATOMIC_FLAG_INIT;

    while (atomic_flag_test_and_set(&has_answered))
        pause();
    IGNORE(write(answer_fd, text, strlen(text)));
    _exit(EXIT_SUCCESS);
}

void give_up(const char *format, ...)
{
    char text[ERROR_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    answer(text);
}

void worker_expect(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(expectation, sizeof expectation, format, arguments);
    va_end(arguments);
}

void need_success(OTF2_ErrorCode code)
{
    if (code == OTF2_SUCCESS)
        return;
    give_up("%s (libotf2: %s)", *expectation ? expectation : "it failed",
            OTF2_Error_GetDescription(code));
}

void *need_bytes(size_t size)
{
    void *bytes = calloc(1, size ?: 1);

    if (!bytes)
        give_up(OUT_OF_MEMORY);
    return bytes;
}

static OTF2_ErrorCode take_error(void *context, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments)
{
    (void)context, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code != OTF2_WARNING && code != OTF2_DEPRECATED)
        need_success(code);
    return code;
}

static void take_crash(int signal_number)
{
    if (*expectation)
        answer(expectation);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static _Noreturn void work_and_answer(bool (*work)(void *context), void *context,
                                      const sigset_t *interruptions)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (interruptions)
        pthread_sigmask(SIG_UNBLOCK, interruptions, NULL);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        signal(crashes[i], take_crash);
    OTF2_Error_RegisterCallback(take_error, NULL);
    answer(work(context) ? SUCCESS_ANSWER : "it could not be converted");
}

static bool is_any_pending(const sigset_t *signals)
{
    sigset_t pending;

    return signals && sigpending(&pending) == 0 && sigandset(&pending, &pending, signals) == 0 &&
           !sigisemptyset(&pending);
}

static void await_answer(pid_t worker, int fd, const sigset_t *interruptions, char text[ERROR_SIZE])
{
    size_t length = 0;
    int status = 0;

    while (poll(&(struct pollfd){fd, POLLIN, 0}, 1, INTERRUPTION_CHECK_MS) <= 0)
        if (is_any_pending(interruptions))
            kill(worker, SIGKILL);
    for (ssize_t count; (count = read(fd, text + length, ERROR_SIZE - 1 - length)) > 0;)
        length += (size_t)count;
    text[length] = '\0';
    while (waitpid(worker, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!length)
        snprintf(text, ERROR_SIZE, "the conversion ended early (%s)",
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
}

bool worker_run(bool (*work)(void *context), void *context, const sigset_t *interruptions,
                char error[ERROR_SIZE])
{
    int ends[2] = {-1, -1};
    pid_t worker = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

    if (worker == 0) {
        answer_fd = ends[1];
        work_and_answer(work, context, interruptions);
    }
    if (worker < 0)
        snprintf(error, ERROR_SIZE, "cannot start a process: %s", strerror(errno));
    if (ends[0] < 0)
        return false;
    close(ends[1]);
    if (worker > 0)
        await_answer(worker, ends[0], interruptions, error);
    close(ends[0]);
    return !strcmp(error, SUCCESS_ANSWER);
}
