/* usage: host WORD...  "now:FILE", "lazy:FILE" and "global:FILE" load a library, "sum" prints the
 * sum of each that is loaded, and "close" unloads the last. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *libraries[8];
    int count = 0;

    for (int word = 1; word < argc; word++) {
        const char *path = strchr(argv[word], ':');
        int mode = *argv[word] == 'l' ? RTLD_LAZY : RTLD_NOW;

        if (path) {
            libraries[count] = dlopen(path + 1, mode | (*argv[word] == 'g' ? RTLD_GLOBAL : 0));
            if (!libraries[count++])
                return puts(dlerror()), 1;
        } else if (strcmp(argv[word], "close") == 0) {
            dlclose(libraries[--count]);
        } else {
            for (int i = 0; i < count; i++) {
                long (*sum)(void) = (long (*)(void))dlsym(libraries[i], "sum");

                if (sum)
                    printf("%ld\n", sum());
            }
        }
    }
    return 0;
}
