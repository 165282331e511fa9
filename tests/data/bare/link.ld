/* Lays a program out as the SDK does: data, the vectors at 0x1c008000, and code. */
ENTRY(_start)
SECTIONS
{
    .data 0x1c000004 : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }
    .stack ALIGN(16) : { stack_start = .; LONG(0); . = stack_start + 2048; stack = .; }
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .vectors 0x1c008000 : { KEEP(*(.vectors)) }
    .text : { *(.text .text.*) }
    .l1 0x10000004 : { LONG(0); *(.data_l1) }
    __l1_heap_start = ALIGN(8);
    __l1_heap_size = 0x10020000 - __l1_heap_start;
    /DISCARD/ : { *(.eh_frame) }
}
