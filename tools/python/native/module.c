/* rankweave._native */
#include "cuda_span.h"
#include "notes.h"
#include "span.h"
#include "traced.h"
#include "values.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rankweave._native", .m_size = -1,
                                 .m_methods = event_functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = callbacks_set_up() ? PyModule_Create(&definition) : NULL;

    if (module &&
        !(values_set_up() && notes_set_up() && span_set_up(module) && traced_set_up(module) &&
          cuda_span_set_up(module) && PyModule_AddFunctions(module, control_functions) == 0 &&
          PyModule_AddStringConstant(module, "version", RANKWEAVE_VERSION) == 0))
        Py_CLEAR(module);
    return module;
}
