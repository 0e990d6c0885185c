/* Reports every allocation from inside malloc, so also those that rankweave makes itself. */
#include <rankweave.h>

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *block);

void *malloc(size_t size)
{
    RANKWEAVE_SPAN("malloc");
    void *block = __libc_malloc(size);

    rankweave_allocated(NULL, block, size);
    return block;
}

void *calloc(size_t count, size_t size)
{
    void *block = __libc_calloc(count, size);

    rankweave_allocated(NULL, block, count * size);
    return block;
}

void free(void *block)
{
    rankweave_freed(NULL, block);
    __libc_free(block);
}

int main(void)
{
    if (rankweave_enable("t.json") != 0)
        return 1;
    pid_t child = fork();
    for (int i = 0; i < 5000; i++) {
        void *volatile block = malloc(12345);
        free(block);
    }
    if (child)
        wait(NULL);
    return rankweave_flush();
}
