#include "common.inc"

# Flags set in one block and read in the next, with an INC between that must keep the carry. The status is
# 0 if the sum over all pairs of operands is what arithmetic says.
.macro carry_of instruction:vararg
	mov %r8, %rax
	\instruction
	jmp 8f
8:	inc %edx
	jmp 9f
9:	dec %edx
	adc $0, %ebx
.endm

_start:	xor %ebx, %ebx
	mov $-2, %r8
1:	mov $-2, %r9
2:	carry_of cmp %r9, %rax		# 10 of the 25 pairs borrow
	carry_of sub %r9d, %eax		# 10
	carry_of add %r9b, %al		# 10 carry
	carry_of and %r9, %rax		# none
	inc %r9
	cmp $3, %r9
	jne 2b
	inc %r8
	cmp $3, %r8
	jne 1b
	lea -30(%rbx), %edi
	system __NR_exit_group

# 2 + 5 * (4 + 5 * (4 * 7 + 3)) + 3
# Instructions: 800
