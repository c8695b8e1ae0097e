#include "common.inc"

# The stack grows by faults that the program never sees.
_start:	mov x9, 500
1:	sub sp, sp, 4080
	str x9, [sp]
	subs x9, x9, 1
	b.ne 1b
	leave_with 0

# 1 + 500 * 4 + 3
# Instructions: 2004
