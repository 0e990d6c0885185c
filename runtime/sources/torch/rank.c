#include "sources/torch/rank.h"

#include "base/files.h"
#include "base/notice.h"
#include "record/error_stream.h"
#include "record/export/kept_spools.h"
#include "record/family.h"
#include "record/off_cpu/off_cpu.h"
#include "record/session/cpu_share.h"
#include "record/session/sampled_program.h"
#include "record/session/session.h"
#include "sources/torch/spans.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* The rest of the 1% that we may add to a step goes to the hooks. */
    OFF_CPU_COST_DIVISOR = 1000
};

static struct calibration calibration;
static pid_t calibrated_pid, ended_pid;

__attribute__((constructor)) static void choose_stream(void)
{
    notice_choose_stream(error_stream_now);
}

int start_recording(void)
{
    return session_identity()->is_hosted && session_start();
}

int become_rank(int32_t rank, int32_t world_size, const char *run)
{
    if (session_identity()->has_mpi)
        return 0;
    session_start_for_torch(rank, world_size, run);
    return 1;
}

void become_launcher(void)
{
    sampled_program_discard();
}

void begin_job(void)
{
    cpu_share_begin();
    off_cpu_start(OFF_CPU_COST_DIVISOR);
    allow_incidental_spans();
}

static void take_exit_status(int status, void *unused)
{
    (void)unused;
    note_exit_status(status);
}

void end_job(void)
{
    session_leave_to_torch();
    ended_pid = getpid();
    /* Python does not tell its own exit handlers the status. */
    on_exit(take_exit_status, NULL);
}

void note_exit_status(int status)
{
    if (status % 256 && ended_pid == getpid())
        session_note_failure();
}

const char *ask(const char *question)
{
    static char answer[PATH_MAX];
    const struct identity *identity = session_identity();
    const struct {
        const char *question;
        int64_t answer;
    } numbers[] = {
        {"rank", identity->launcher.rank},
        {"world_size", identity->launcher.world_size},
        {"clock", (int64_t)(clock_identity() >> 1)},
        {"error_stream", error_stream_now()},
        {"is_in_job", identity->is_in_torch_job},
        {"has_mpi", identity->has_mpi},
        {"gathers", !identity->settings.no_gather},
        {"keeps_spool", identity->settings.keep_spool},
        {"gather_limit", (int64_t)MIN(identity->settings.gather_limit_bytes, INT64_MAX)},
    };

    if (strcmp(question, "run") == 0)
        return identity->launcher.run;
    if (strcmp(question, "host") == 0)
        return identity->host;
    if (strcmp(question, "family") == 0)
        return identity->family;
    if (strcmp(question, "roster") == 0)
        return family_roster_path();
    session_spool_path(answer);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (strcmp(question, numbers[i].question) == 0)
            snprintf(answer, sizeof answer, "%" PRId64, numbers[i].answer);
    return answer;
}

int64_t local_ns(void)
{
    if (calibrated_pid != getpid()) {
        calibrated_pid = getpid();
        calibration = clock_calibrate();
        calibration.shared = true;
        session_define(BLOCK_CALIBRATION, &calibration, NULL, 0);
    }
    return calibrated_ns(&calibration, calibration_ns_per_tick(&calibration),
                         clock_ticks_in_order());
}

void add_marker(int64_t at_ns, int64_t low_ns, int64_t high_ns)
{
    session_define(BLOCK_MARKER, &(struct marker){at_ns, low_ns, high_ns}, NULL, 0);
}

int create_memory_file(const char *name)
{
    return memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

void say(const char *text)
{
    notice("%s", text);
}

void say_spools_are_kept(const char *reason)
{
    kept_spools_explain_once(reason);
}
