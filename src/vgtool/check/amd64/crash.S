#include "common.inc"

# Children die in the middle of a block. The instruction that faults does not count; those before it do.
.macro child label
	system __NR_fork
	test %eax, %eax
	jz \label
	reap
.endm

_start:	child store
	child unused
	child divide
	child trap
	leave_with 0

store:	push %rax
	inc %ebx
	pop %rax
	mov %ebx, (%rax)
	inc %ebx
	leave_with 1

unused:	inc %ebx
	mov (%rax), %ecx
	xor %ecx, %ecx
	leave_with 1

divide:	push %rax
	xor %edx, %edx
	div %eax
	push %rbx
	mov %eax, %ecx
	leave_with 1

trap:	inc %ebx
	ud2

# Parent: 4 * 10 + 3. Children: 4 * 2 + 3 + 1 + 2 + 1.
# Instructions: 58
