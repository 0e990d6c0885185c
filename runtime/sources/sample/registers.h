/* The registers of a sample, by their numbers in DWARF. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_REGISTERS_H
#define RANKWEAVE_SOURCES_SAMPLE_REGISTERS_H

#include <stdint.h>

#if defined(__x86_64__)
enum {
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
    PRESERVED_COUNT = 6
};

/* Those that a call leaves as they were. */
#define PRESERVED_AT(index) ((const uint8_t[]){3, 6, 12, 13, 14, 15}[index])

/* In the kernel's numbering: all but the flags and the segments. */
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
/* The kernel's order. */
#define REGISTER_AT(index) \
    ((const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15}[index])
#define CODE_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
enum {
    REGISTER_FRAME = 29,
    REGISTER_LINK = 30,
    REGISTER_STACK = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
    PRESERVED_COUNT = 10
};

#define PRESERVED_AT(index) (19 + (index))

#define SAMPLED_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)
#define REGISTER_AT(index) (index)
/* A return address may be signed in its top bits. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
#error "sampling needs x86-64 or aarch64"
#endif

#endif
