/* Prints how many bytes of its stack the thread has used on which NVTX starts. It is not linked to
 * rankweave, so that thread may have to load the recorder too. */
#include <nvtx3/nvToolsExt.h>

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    PAINT = 0xa5
};

static void *annotate(void *unused)
{
    nvtxRangePushA("first");
    nvtxRangePop();
    return unused;
}

int main(void)
{
    static _Alignas(4096) unsigned char stack[1 << 20];
    pthread_attr_t attributes;
    pthread_t thread;
    size_t untouched = 0;

    memset(stack, PAINT, sizeof stack);
    if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, sizeof stack) ||
        pthread_create(&thread, &attributes, annotate, NULL) || pthread_join(thread, NULL))
        return 1;
    while (stack[untouched] == PAINT)
        untouched++;
    printf("%zu\n", sizeof stack - untouched);
    return 0;
}
