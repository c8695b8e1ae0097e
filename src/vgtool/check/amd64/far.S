#include "common.inc"

# Code far above the rest reaches its own data and functions, in each way that depends on where it lies. The
# status is 0 if all came out right.
_start:	movabs $0x500000000, %rdi
	mov $4096, %esi
	mov $7, %edx
	mov $0x32, %r10d	# MAP_PRIVATE, MAP_ANONYMOUS and MAP_FIXED
	mov $-1, %r8
	xor %r9d, %r9d
	system __NR_mmap
	mov $moved, %esi
	mov $end - moved, %ecx
	rep movsb
	call *%rax
	lea -113(%rbp, %rsi), %edi
	system __NR_exit_group

moved:	lea more(%rip), %rbp
	mov %rbp, pointer(%rip)
	mov number(%rip), %ebp
	mov number(%rip), %esi
	addl $5, number(%rip)
	mov number(%rip), %r13d
	push %r13
	call more
	push $3
	call *pointer(%rip)
	movd number(%rip), %xmm5
	movd %xmm5, %eax
	add %eax, %esi
	ret
more:	add 8(%rsp), %ebp
	ret $8
pointer:
	.quad 0
number:	.long 25
end:

# RBP is 25 + 30 + 3, and RSI is 25 + 30.
# 8 + 4 + 14 + 2 * 2 + 3
# Instructions: 33
