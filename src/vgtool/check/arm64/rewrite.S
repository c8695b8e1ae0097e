#include "common.inc"

# Code that changes between calls, as a just-in-time compiler makes it. The status is 0 if each version ran.
_start:	mov x0, 0
	mov x1, 4096
	mov x2, 7
	mov x3, 0x22		// MAP_PRIVATE and MAP_ANONYMOUS
	mov x4, -1
	mov x5, 0
	system __NR_mmap
	mov x21, x0
	ldr x22, pattern
	mov x19, 0
	mov x20, 10
1:	add x9, x22, x20, lsl 5
	str x9, [x21]
	dc cvau, x21
	dsb ish
	ic ivau, x21
	dsb ish
	isb
	blr x21
	add x19, x19, x0
	subs x20, x20, 1
	b.ne 1b
	sub x0, x19, 55
	system __NR_exit_group

	.balign 8
pattern:
	mov x0, 0
	ret

# 8 + 4 + 10 * (11 + 2) + 3
# Instructions: 145
