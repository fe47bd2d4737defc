#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

        .text
FUNCTION(bare_leaf)
        dec %rdi
        jnz bare_leaf
        ret
END(bare_leaf)

// Uses the frame pointer as an ordinary register, and is a caller too.
FUNCTION(saves_registers)
        push %rbp
        push %rbx
        sub $40, %rsp
        mov %rdi, %rbp
1:      dec %rbp
        jnz 1b
        call bare_leaf
        add $40, %rsp
        pop %rbx
        pop %rbp
        ret
END(saves_registers)

FUNCTION(with_data)
        jmp 1f
        .byte 0x06, 0x07
1:      dec %rdi
        jnz 1b
        ret
END(with_data)

        .section .note.GNU-stack, "", @progbits
