/* two_modules early|late FIRST SECOND: runs two builds of greeting.c, each loaded privately.
 * `early` loads the second before the first runs. */
#include <dlfcn.h>
#include <string.h>

static int greet(void *module)
{
    return ((int (*)(void))dlsym(module, "greet"))();
}

int main(int argc, char **argv)
{
    void *second = argc > 3 && !strcmp(argv[1], "early") ? dlopen(argv[3], RTLD_NOW) : NULL;

    return greet(dlopen(argv[2], RTLD_LAZY)) || greet(second ? second : dlopen(argv[3], RTLD_LAZY));
}
