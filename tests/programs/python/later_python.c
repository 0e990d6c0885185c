/* Has the symbols of an interpreter whose version nobody knows yet. */
#include <time.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[8], PyCode_Type[64];

void _PyEval_EvalFrameDefault(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++) {
        }
}

int main(void)
{
    _PyEval_EvalFrameDefault();
    return 0;
}
