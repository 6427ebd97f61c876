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

        la      t0, __bss_start
        la      t1, __bss_end
1:      sw      zero, 0(t0)
        addi    t0, t0, 4
        bltu    t0, t1, 1b
        tail    firmware_main
