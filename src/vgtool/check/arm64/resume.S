#include "common.inc"

# A handler mends a fault and returns. The status is 0 only if no instruction was lost or run twice.
_start:	mov x0, 11
	adr x1, action
	mov x2, 0
	mov x3, 8
	system __NR_rt_sigaction
	mov x19, 0
	mov x20, 100
1:	add x19, x19, 1
	mov x1, 0
	add x19, x19, 1
	ldr x2, [x1]
	add x19, x19, x2
	subs x20, x20, 1
	b.ne 1b
	sub x0, x19, 700
	system __NR_exit_group

# The kernel's way back from a handler takes two instructions.
mend:	adr x9, five
	str x9, [x2, 192]	// X1 in the saved context
	ret

	.data
	.balign 8
five:	.quad 5
action:	.quad mend, 4, 0, 0	// SA_SIGINFO

# 6 + 2 + 100 * (7 + 3 + 2) + 3
# Instructions: 1211
