/* loader LIBRARY: runs greeting.c as a privately loaded module, the way interpreters load MPI. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *module = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;

    if (!module) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return ((int (*)(void))dlsym(module, "greet"))();
}
