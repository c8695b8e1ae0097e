#include "common.inc"

# Both tests lead to the same place, so a translator may merge them. The second is made every other time.
_start:	mov $1000, %ecx
1:	test $1, %ecx
	jz 2f
	cmp $-1, %ecx
	jne 2f
	hlt
2:	loop 1b
	leave_with 0

# 1 + 1000 * 3 + 500 * 2 + 3
# Instructions: 4004
