#include "common.inc"

# Three threads work at once, for many timeslices. Each ends by itself, so nobody waits in a loop.
.macro thread
	mov $0x10f00, %edi	# CLONE_VM, FS, FILES, SIGHAND and THREAD
	mov $stack + 4096, %esi
	system __NR_clone
	test %eax, %eax
	jz work
.endm

_start:	thread
	thread
work:	spin 3000000
	xor %edi, %edi
	system __NR_exit
	.lcomm stack, 4096

# 12 + 2 * 2 + 3 * (6000001 + 3)
# Instructions: 18000028
