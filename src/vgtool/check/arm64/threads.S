#include "common.inc"

# Three threads work at once, for many timeslices. Each ends by itself, so nobody waits in a loop.
.macro thread
	mov x0, 0xf00		// CLONE_VM, FS, FILES and SIGHAND
	orr x0, x0, 0x10000	// CLONE_THREAD
	adr x1, stack + 4096
	system __NR_clone
	cbz x0, work
.endm

_start:	thread
	thread
work:	spin 3000000
	mov x0, 0
	system __NR_exit

	.bss
	.balign 16
stack:	.skip 4096

# 12 + 2 * 1 + 3 * (6000002 + 3)
# Instructions: 18000029
