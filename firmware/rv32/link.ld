/* The RAMs and the devices of mrc_cpu.sv. The build gives the sizes. Only the first RAM is loaded. */
OUTPUT_ARCH(riscv)
ENTRY(_start)

MEMORY { ram (rwx) : ORIGIN = 0, LENGTH = ram_bytes + blank_bytes }

nic_registers = 0x40000000;
port_registers = 0x80000000;
pending_interrupts = 0xC0000000;
STACK_BYTES = 1K;

PHDRS {
  text PT_LOAD FLAGS(5);
  data PT_LOAD FLAGS(6);
}

SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.* .rodata .rodata.* .srodata .srodata.*) } > ram :text
  .init_array : { KEEP(*(.init_array .init_array.*)) } > ram :text
  .data : ALIGN(4) {
    __global_pointer$ = . + 0x800;
    *(.data .data.* .sdata .sdata.*)
  } > ram :data
  .bss (NOLOAD) : ALIGN(4) {
    __bss_start = .;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(4);
    __bss_end = .;
  } > ram :data
  /DISCARD/ : { *(.eh_frame) }
}

__stack_top = ORIGIN(ram) + LENGTH(ram);
ASSERT(__bss_end + STACK_BYTES <= __stack_top, "The firmware leaves no room for its stack")
ASSERT(ADDR(.text) + SIZEOF(.text) <= ram_bytes, "The code does not fit in the RAM that is loaded")
ASSERT(SIZEOF(.data) == 0, "A reset would not restore initialised variables")
ASSERT(SIZEOF(.init_array) == 0, "The start-up code runs no constructors")
