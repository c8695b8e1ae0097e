#include "common.inc"

# The stack grows by faults that the program never sees.
_start:	mov $500, %ecx
1:	sub $4088, %rsp
	push %rcx
	loop 1b
	leave_with 0

# 1 + 500 * 3 + 3
# Instructions: 1504
