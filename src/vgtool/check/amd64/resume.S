#include "common.inc"

# A handler mends a fault and returns. The status is 0 only if no instruction was lost or run twice.
_start:	handle 11, action
	xor %ebx, %ebx
	mov $100, %ebp
1:	inc %ebx
	xor %esi, %esi
	inc %ebx
	mov (%rsi), %ecx
	add %ecx, %ebx
	dec %ebp
	jnz 1b
	lea -700(%rbx), %edi
	system __NR_exit_group

mend:	movq $five, 112(%rdx)	# RSI in the saved context
	ret
return:	system __NR_rt_sigreturn

	.data
five:	.long 5
action:	.quad mend, 0x04000004, return, 0	# SA_RESTORER and SA_SIGINFO

# 6 + 2 + 100 * (7 + 4) + 3
# Instructions: 1111
