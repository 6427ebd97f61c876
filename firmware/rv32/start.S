// The reset vector. The image is loaded into RAM whole, so only .bss needs preparing.
        .section .text.start, "ax"
        .global _start
_start:
        .option push
        .option norelax
        la      gp, __global_pointer$
        .option pop
        la      sp, __stack_top
        la      t0, halt
        csrw    mtvec, t0

        la      t0, __bss_start
        la      t1, __bss_end
1:      bgeu    t0, t1, 2f
        sw      zero, 0(t0)
        addi    t0, t0, 4
        j       1b

        // The NIC drives the external interrupt. With mstatus.MIE clear it ends a wfi and no
        // trap is taken.
2:      li      t0, 1 << 11
        csrw    mie, t0
        call    firmware_main

        // An exception stops here, and the driver's next command times out.
        .balign 4
halt:   j       halt
