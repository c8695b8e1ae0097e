#include "common.inc"

# Children die in the middle of a block. The instruction that faults does not count; those before it do.
_start:	child store
	reap
	child unused
	reap
	child break
	reap
	child trap
	reap
	leave_with 0

store:	str x0, [sp, -16]!
	add x9, x9, 1
	ldr x0, [sp], 16
	str x9, [x0]
	add x9, x9, 1
	leave_with 1

unused:	add x9, x9, 1
	ldr xzr, [x0]
	leave_with 1

break:	add x9, x9, 1
	add x9, x9, 1
	brk 0

trap:	add x9, x9, 1
	.inst 0

# Parent: 4 * 11 + 3. Children: 4 * 1 + 3 + 1 + 2 + 1.
# Instructions: 58
