#include "threads.h"

#include "values.h"

uint64_t last_recording_thread;
static _Thread_local bool has_name;

void thread_introduce(const PyThreadState *thread)
{
    last_recording_thread = thread->id;
    if (has_name)
        return;
    has_name = true;
    PyObject *name = CALL_BACK("thread_name", NULL);
    if (!name) {
        forgive();
        return;
    }
    if (name != Py_None) {
        Py_SETREF(name, text_of(name));
        rankweave_set_thread_name(utf8_of(name));
    }
    Py_DECREF(name);
}

void thread_set_name(const char *name)
{
    has_name = true;
    rankweave_set_thread_name(name);
}
