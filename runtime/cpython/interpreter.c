#include "cpython/interpreter.h"

#include <sys/uio.h>

bool cpython_read(const struct cpython *python, uint64_t address, void *to, size_t size)
{
    struct iovec there = {(void *)(uintptr_t)address, size};

    if (address < CPYTHON_PAGE_SIZE)
        return false;
    if (python->process)
        return process_vm_readv(python->process, &(struct iovec){to, size}, 1, &there, 1, 0) ==
               (ssize_t)size;
    memcpy(to, there.iov_base, size);
    return true;
}

static const unsigned char *page_at(const struct cpython *python, uint64_t start)
{
    struct cpython_pages *pages = python->pages;
    size_t slot = pages->fetched % CPYTHON_KEPT_PAGES;

    for (size_t i = 0; i < MIN(pages->fetched, (size_t)CPYTHON_KEPT_PAGES); i++)
        if (pages->starts[i] == start)
            return pages->bytes[i];
    if (!cpython_read(python, start, pages->bytes[slot], CPYTHON_PAGE_SIZE))
        return NULL;
    pages->starts[slot] = start;
    pages->fetched++;
    return pages->bytes[slot];
}

bool cpython_read_paged(const struct cpython *python, uint64_t address, void *to, size_t size)
{
    size_t offset = address % CPYTHON_PAGE_SIZE;

    if (!python->process || offset + size > CPYTHON_PAGE_SIZE)
        return cpython_read(python, address, to, size);
    const unsigned char *page = page_at(python, address - offset);
    if (page)
        memcpy(to, page + offset, size);
    return page;
}

uint64_t cpython_word(const struct cpython *python, uint64_t address)
{
    uint64_t word;

    return cpython_read_paged(python, address, &word, sizeof word) ? word : 0;
}

void cpython_forget_pages(const struct cpython *python)
{
    if (python->pages)
        python->pages->fetched = 0;
}

/* Builds without the GIL, and some for debugging, have larger objects. */
bool cpython_recognise(struct cpython *python, uint64_t version)
{
    const struct cpython_layout *layout = cpython_layout_of(version);

    cpython_forget_pages(python);
    python->layout = layout && cpython_word(python, python->code_type + CPYTHON_TYPE_BASIC_SIZE) ==
                                   layout->code_instructions
                         ? layout
                         : NULL;
    return python->layout;
}
