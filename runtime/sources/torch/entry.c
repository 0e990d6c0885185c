/* The way into a Python program that imports torch. PyTorch's extension module starts with a call
 * of c10::initLogging(), which is in another library, and so comes to us first. That needs neither
 * PYTHONPATH nor sitecustomize, and costs other programs nothing. */
#include "base/files.h"
#include "base/loaded_libraries.h"
#include "base/notice.h"
#include "sources/torch/operation_ends.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INIT_LOGGING "_ZN3c1011initLoggingEv"
#define PYTORCH_BINDING "libtorch_python"

/* It leaves no name in the program's __main__, and no compiled file in our folder. */
#define LOADER                                                                             \
    "exec('''\n"                                                                           \
    "import importlib.util, os, sys\n"                                                     \
    "library = os.fsdecode(bytes.fromhex('%s'))\n"                                         \
    "start = os.path.join(os.path.dirname(library), '" PYTHON_FOLDER "', '__init__.py')\n" \
    "saved, sys.dont_write_bytecode = sys.dont_write_bytecode, True\n"                     \
    "try:\n"                                                                               \
    "    spec = importlib.util.spec_from_file_location('_rankweave_torch', start)\n"       \
    "    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)\n"       \
    "    package.LIBRARY = library\n"                                                      \
    "    spec.loader.exec_module(package)\n"                                               \
    "except Exception as error:\n"                                                         \
    "    print('rankweave: PyTorch is not traced:', repr(error), file=sys.stderr)\n"       \
    "finally:\n"                                                                           \
    "    sys.dont_write_bytecode = saved\n"                                                \
    "''', {})\n"

static void init_logging(void);
__attribute__((visibility("default"), alias("init_logging"))) void
exported_init_logging(void) __asm__(INIT_LOGGING);

static bool has_entered;

static void run_loader(void)
{
    static char own_path[PATH_MAX], digits[2 * PATH_MAX], code[sizeof LOADER + sizeof digits];
    int (*run_string)(const char *, void *) =
        (int (*)(const char *, void *))dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags");
    Dl_info own;

    if (!run_string || !dladdr(&has_entered, &own) || !realpath(own.dli_fname, own_path))
        return;
    has_entered = true;
    for (size_t i = 0; own_path[i]; i++)
        sprintf(digits + 2 * i, "%02x", (unsigned char)own_path[i]);
    snprintf(code, sizeof code, LOADER, digits);
    run_string(code, NULL);
}

/* Programs in C++ call it too, also inside a Python whose lock they do not hold. */
static void init_logging(void)
{
    void (*real)(void) = (void (*)(void))displaced_function(INIT_LOGGING, init_logging);
    Dl_info caller;

    if (real)
        real();
    if (has_entered || !dladdr(__builtin_return_address(0), &caller) ||
        !strstr(path_file_name(caller.dli_fname), PYTORCH_BINDING))
        return;
    operation_ends_prepare();
    run_loader();
}

__attribute__((destructor)) static void admit_missed_entry(void)
{
    const char *rank = getenv("RANK");

    if (!has_entered && rank && strcmp(rank, "0") == 0 && library_is_loaded(PYTORCH_BINDING))
        notice("PyTorch was not traced, since this version starts in a way that we do not know");
}
