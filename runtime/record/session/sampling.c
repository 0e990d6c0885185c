#include "record/session/sampling.h"

#include "base/notice.h"
#include "modules/sample_module.h"
#include "record/call_state.h"
#include "record/facts.h"
#include "record/session/module.h"
#include "record/state.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

enum {
    COUNTING_HZ = 1000
};

static void report_missing(const char *text, bool deserves_warning)
{
    static bool has_warned;
    const struct identity *identity = session_identity();
    rankweave_arg missing = rankweave_string("not_measured", text);

    if (*text)
        facts_add(&missing, 1);
    if (deserves_warning && identity->launcher.rank <= 0 && !identity->is_child &&
        !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
        notice("not measured: %s", text);
}

void sampling_start(void)
{
    const struct settings *settings = &session_identity()->settings;
    int saved_errno = errno, cancel_state;
    const char *problem;

    if (!settings_need_sampler(settings) || !session_is_recording())
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    own_work_begin();
    const struct sample_module *module =
        module_find(SAMPLE_MODULE_FILE, SAMPLE_MODULE_ENTRY, &problem);
    if (module) {
        module->start(
            &(struct sample_request){settings->sample_hz ?: settings->counters * COUNTING_HZ,
                                     settings->counters, report_missing});
    } else {
        char text[512];

        snprintf(text, sizeof text, "samples and scheduling, because of %s", problem);
        report_missing(text, true);
    }
    own_work_end();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}
