// The reset vector. Everything that the firmware changes is in .bss, so a reset needs no reload.
        .section .text.start, "ax"
        .global _start
_start:
        .option push
        .option norelax
        la      gp, __global_pointer$
        // Relaxing this fails to link when it lies just at the end of gp's reach.
        la      sp, __stack_top
        .option pop

        la      a0, __bss_start
        li      a1, 0
        la      a2, __bss_end
        sub     a2, a2, a0
        call    memset
        tail    firmware_main
