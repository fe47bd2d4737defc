// For AArch64. As gcc may, it uses x30 for something else, and reloads that just before a jump that is no tail call.
    .text
    .globl main
    .type main, %function
main:
    .cfi_startproc
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset 29, -32
    .cfi_offset 30, -24
    mov x29, sp
    str xzr, [sp, #16]
    mov x0, #0x2000000
1:  ldr x30, [sp, #16]
    sub x0, x0, #1
    b 2f
2:  cbnz x0, 1b
    ldp x29, x30, [sp], #32
    .cfi_def_cfa_offset 0
    .cfi_restore 29
    .cfi_restore 30
    ret
    .cfi_endproc
    .size main, . - main
    .section .note.GNU-stack, "", %progbits
