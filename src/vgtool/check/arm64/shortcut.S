#include "common.inc"

# Both tests lead to the same place, so a translator may merge them. The second is made every other time.
_start:	mov x9, 1000
1:	tbz x9, 0, 2f
	cmn x9, 1
	b.ne 2f
	brk 0
2:	subs x9, x9, 1
	b.ne 1b
	leave_with 0

# 1 + 1000 * 3 + 500 * 2 + 3
# Instructions: 4004
