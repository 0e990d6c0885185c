#include "mpi/entry/jumps.h"

HIDDEN any_function jump_at_first_call;

function_table jump_targets = {
    [0 ... FUNCTION_COUNT - 1] = {jump_at_first_call, jump_at_first_call}};

/* clang-format off */
#if defined(__x86_64__)

#define LANDING "endbr64\n"
#define JUMP "mov $.Lindex, %r11d\n jmp *jump_targets + 8 * .Lindex(%rip)\n"
#define SAVE(name) "push %" #name "\n .cfi_adjust_cfa_offset 8\n"
#define RESTORE(name) "pop %" #name "\n .cfi_adjust_cfa_offset -8\n"
#define SAVE_ARGUMENTS SAVE(rdi) SAVE(rsi) SAVE(rdx) SAVE(rcx) SAVE(r8) SAVE(r9) SAVE(rax)
#define LOAD_INDEX_AND_CALLER "mov %r11d, %edi\n mov 56(%rsp), %rsi\n"
#define JUMP_TO_ANSWER_OF(function) "call " #function "\n mov %rax, %r11\n" \
    RESTORE(rax) RESTORE(r9) RESTORE(r8) RESTORE(rcx) RESTORE(rdx) RESTORE(rsi) RESTORE(rdi) \
    "jmp *%r11\n"

#elif defined(__aarch64__)

#define LANDING "hint 34\n" /* bti c */
#define JUMP "mov w9, #.Lindex\n adrp x16, jump_targets + 8 * .Lindex\n" \
    "ldr x16, [x16, :lo12:jump_targets + 8 * .Lindex]\n br x16\n"
#define SAVE_ARGUMENTS "stp x29, x30, [sp, #-80]!\n .cfi_def_cfa_offset 80\n" \
    ".cfi_offset 29, -80\n .cfi_offset 30, -72\n mov x29, sp\n" \
    "stp x0, x1, [sp, #16]\n stp x2, x3, [sp, #32]\n stp x4, x5, [sp, #48]\n stp x6, x7, [sp, #64]\n"
#define LOAD_INDEX_AND_CALLER "mov w0, w9\n mov x1, x30\n"
#define JUMP_TO_ANSWER_OF(function) "bl " #function "\n mov x16, x0\n" \
    "ldp x0, x1, [sp, #16]\n ldp x2, x3, [sp, #32]\n ldp x4, x5, [sp, #48]\n ldp x6, x7, [sp, #64]\n" \
    "ldp x29, x30, [sp], #80\n .cfi_restore 29\n .cfi_restore 30\n .cfi_def_cfa_offset 0\n br x16\n"

#else
#error "the MPI wrappers need x86-64 or aarch64"
#endif

#define ROUTINE(name, body) \
    ".p2align 4\n .globl " name "\n .type " name ", %function\n" name ":\n .cfi_startproc\n" \
    LANDING body ".cfi_endproc\n .size " name ", . - " name "\n"

__asm__(".pushsection .text\n"
        ROUTINE("jump_at_first_call",
                SAVE_ARGUMENTS LOAD_INDEX_AND_CALLER JUMP_TO_ANSWER_OF(target_of_first_call))
        ROUTINE("dlsym", SAVE_ARGUMENTS JUMP_TO_ANSWER_OF(target_of_dlsym))
        ".set .Lindex, 0\n"
        ".macro export name\n" ROUTINE("\\name", JUMP) ".set .Lindex, .Lindex + 1\n .endm\n"
#define FUNCTION(name, class) "export " #name "\n export P" #name "\n"
#include "function_list.inc"
        ".popsection\n");
/* clang-format on */
