#include "mpi/roll/pmi_roll.h"

#include "base/compiler.h"
#include "base/own_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MESSAGE_SIZE = 4096,
    LENGTH_DIGITS = 6 /* open each message of PMI-2; one of PMI-1 is a line */
};

static struct {
    int mpi_fd;    /* $PMI_FD, which for now is the other end of `client` */
    int mpi_flags; /* of that descriptor */
    int client, launcher;
    pthread_t thread;
    bool is_running, is_version_2, has_tried_to_publish, is_published, uses_names, has_roll;
    struct roll roll;
    char store[256]; /* the name of the job's keys */
    char reply[MESSAGE_SIZE];
} relay;

static int number_in(const char *variable)
{
    const char *text = getenv(variable);

    return text && *text ? (int)strtol(text, NULL, 10) : -1;
}

/* Returns 0 at the end of the stream and on errors. */
static size_t receive(int fd, char *bytes, size_t size)
{
    for (;;) {
        ssize_t got = recv(fd, bytes, size, 0);

        if (got >= 0 || (errno != EINTR && errno != EAGAIN))
            return (size_t)MAX(got, 0);
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
    }
}

static bool send_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t sent = send(fd, bytes, size, MSG_NOSIGNAL);

        if (sent < 0 && errno != EINTR && errno != EAGAIN)
            return false;
        if (sent < 0)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        bytes += MAX(sent, 0);
        size -= (size_t)MAX(sent, 0);
    }
    return true;
}

static bool is_whole(const char *message, size_t size)
{
    if (!relay.is_version_2)
        return memchr(message, '\n', size);
    return size > LENGTH_DIGITS && size >= LENGTH_DIGITS + strtoul(message, NULL, 10);
}

/* The launcher says nothing unasked, so all that comes is this reply. It is "" on failure. */
static size_t receive_reply(char reply[MESSAGE_SIZE])
{
    size_t size = 0, got;

    do {
        got = receive(relay.launcher, reply + size, MESSAGE_SIZE - 1 - size);
        size = got ? size + got : 0;
        reply[size] = '\0';
    } while (got && !is_whole(reply, size));
    return size;
}

PRINTF_LIKE(1) static const char *request(const char *format, ...)
{
    char message[MESSAGE_SIZE], digits[16];
    size_t start = relay.is_version_2 ? LENGTH_DIGITS : 0;
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(message + start, sizeof message - start, format, arguments);
    va_end(arguments);
    snprintf(digits, sizeof digits, "%-6d", length);
    memcpy(message, digits, start);
    return send_all(relay.launcher, message, start + (size_t)length) && receive_reply(relay.reply)
               ? relay.reply
               : "";
}

/* Returns whether the message has the field, and copies its value. */
static bool read_field(const char *message, const char *name, char *value, size_t size)
{
    const char *at = strstr(message, name);

    if (at)
        at += strlen(name);
    snprintf(value, size, "%.*s", at ? (int)strcspn(at, relay.is_version_2 ? ";" : " \n") : 0,
             at ?: "");
    return at;
}

static bool publish(int rank)
{
    char code[8];
    bool is_named = relay.is_version_2 ? read_field(request("cmd=job-getid;"),
                                                    ";jobid=", relay.store, sizeof relay.store)
                                       : read_field(request("cmd=get_my_kvsname\n"),
                                                    " kvsname=", relay.store, sizeof relay.store);

    if (!is_named)
        return false;
    const char *reply =
        relay.is_version_2
            ? request("cmd=kvs-put;key=" ROLL_KEY "-%d;value=here;", rank)
            : request("cmd=put kvsname=%s key=" ROLL_KEY "-%d value=here\n", relay.store, rank);
    return read_field(reply, relay.is_version_2 ? ";rc=" : " rc=", code, sizeof code) &&
           strcmp(code, "0") == 0;
}

static enum roll_answer look_up(int rank)
{
    const char *reply =
        relay.is_version_2
            ? request("cmd=kvs-get;jobid=%s;srcid=%d;key=" ROLL_KEY "-%d;", relay.store, rank, rank)
            : request("cmd=get kvsname=%s key=" ROLL_KEY "-%d\n", relay.store, rank);

    return strstr(reply, "value=here") ? ROLL_PRESENT : ROLL_ABSENT;
}

/* Slurm shows a key only after a barrier, and on one host MPICH 5 has none. But it shows a
 * service's name at once. */
static bool publish_name(int rank)
{
    return !relay.is_version_2 && getenv("PMI_JOBID") && number_in("SLURM_STEP_NUM_NODES") == 1 &&
           strstr(request("cmd=publish_name service=" ROLL_KEY "-%s-%d port=here\n", relay.store,
                          rank),
                  "info=ok");
}

static enum roll_answer look_up_name(int rank)
{
    const char *reply = request("cmd=lookup_name service=" ROLL_KEY "-%s-%d\n", relay.store, rank);

    return strstr(reply, "port=here") ? ROLL_PRESENT : ROLL_ABSENT;
}

/* A rank that could not publish has been found absent by the others. */
static void take_roll(roll_look_up *look)
{
    int rank = number_in("PMI_RANK"), size = number_in("PMI_SIZE");

    relay.roll = relay.is_published ? roll_take(rank, size, look)
                                    : (struct roll){rank, size, ROLL_ABSENT, ROLL_ABSENT};
    relay.has_roll = true;
}

/* MPICH 5 waits for all ranks in MPI_Init too, but mostly through shared memory. That is as good as
 * a barrier if the launcher shows keys without one. */
static void take_roll_without_barrier(void)
{
    roll_look_up *look = relay.uses_names ? look_up_name : look_up;

    if (relay.is_published && !relay.is_version_2 && look(number_in("PMI_RANK")) == ROLL_PRESENT)
        take_roll(look);
}

/* MPICH 5 also has barriers among some of the ranks. */
static bool is_barrier_of_all(const char *message)
{
    char group[8];

    if (relay.is_version_2)
        return strncmp(message + strspn(message, " 0123456789"), "cmd=kvs-fence;", 14) == 0;
    return strncmp(message, "cmd=barrier_in", 14) == 0 &&
           (!read_field(message, " group=", group, sizeof group) ||
            strncmp(group, "WORLD", 5) == 0);
}

static bool pass_barrier(const char *message, size_t size)
{
    char reply[MESSAGE_SIZE];
    size_t reply_size = send_all(relay.launcher, message, size) ? receive_reply(reply) : 0;

    take_roll(look_up);
    return reply_size && send_all(relay.client, reply, reply_size);
}

/* The MPI waits for its reply meanwhile, so the socket is free for our own requests. */
static bool pass_request(void)
{
    char message[MESSAGE_SIZE];
    size_t size = receive(relay.client, message, sizeof message - 1);

    message[size] = '\0';
    bool is_greeting = strstr(message, "cmd=init") || strstr(message, "cmd=fullinit");
    if (size && !is_greeting && !relay.has_tried_to_publish) {
        relay.has_tried_to_publish = true;
        relay.is_version_2 = strspn(message, " 0123456789") >= LENGTH_DIGITS;
        relay.is_published = publish(number_in("PMI_RANK"));
        relay.uses_names = relay.is_published && publish_name(number_in("PMI_RANK"));
    }
    if (!relay.has_roll && is_barrier_of_all(message) && is_whole(message, size))
        return pass_barrier(message, size);
    return size && send_all(relay.launcher, message, size);
}

static bool pass_reply(void)
{
    char message[MESSAGE_SIZE];
    size_t size = receive(relay.launcher, message, sizeof message);

    return size && send_all(relay.client, message, size);
}

static void *keep_passing(void *unused)
{
    struct pollfd ends[] = {{relay.client, POLLIN, 0}, {relay.launcher, POLLIN, 0}};

    for (bool goes_on = true; goes_on;)
        if (poll(ends, COUNT_OF(ends), -1) > 0)
            goes_on = ends[0].revents ? pass_request() : pass_reply();
    /* If the launcher has gone, the MPI must notice. */
    shutdown(relay.client, SHUT_RDWR);
    return unused;
}

/* A script between us and the launcher may have closed it, and the number may be in other use. */
static bool is_socket_to_launcher(int fd)
{
    struct ucred maker;

    return fd > STDERR_FILENO &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker}) == 0 &&
           maker.pid != getpid() && maker.uid != (uid_t)-1;
}

static bool start_relay(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    relay.client = ends[0];
    relay.mpi_flags = fcntl(relay.mpi_fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
    relay.launcher = fcntl(relay.mpi_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    bool is_started =
        relay.launcher >= 0 && own_thread_start(&relay.thread, keep_passing, NULL) == 0;
    if (is_started) {
        dup3(ends[1], relay.mpi_fd, relay.mpi_flags);
    } else {
        close(relay.launcher);
        close(relay.client);
    }
    close(ends[1]);
    return is_started;
}

void pmi_roll_begin(void)
{
    relay.mpi_fd = number_in("PMI_FD");
    if (number_in("PMI_RANK") < 0 || number_in("PMI_SIZE") < 2 ||
        !is_socket_to_launcher(relay.mpi_fd))
        return;
    relay.is_running = start_relay();
    if (!relay.is_running)
        take_roll(look_up);
}

bool pmi_roll_end(struct roll *roll)
{
    if (relay.is_running) {
        /* The thread passes on what the MPI has already written, and then finds the end. */
        shutdown(relay.client, SHUT_RD);
        pthread_join(relay.thread, NULL);
        if (!relay.has_roll)
            take_roll_without_barrier();
        dup3(relay.launcher, relay.mpi_fd, relay.mpi_flags);
        close(relay.launcher);
        close(relay.client);
        relay.is_running = false;
    }
    *roll = relay.roll;
    return relay.has_roll;
}
