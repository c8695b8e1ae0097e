#include "common.inc"

# A store-exclusive in another block than its load, over many timeslices. It never has to be tried again.
_start:	adr x1, word
	mov x9, 0x40000
1:	ldaxr x0, [x1]
	b 2f
2:	add x0, x0, 1
	stlxr w2, x0, [x1]
	cbnz w2, 1b
	subs x9, x9, 1
	b.ne 1b
	cmp x0, 0x40000
	cset x0, ne
	system __NR_exit_group

	.data
	.balign 8
word:	.quad 0

# 2 + 262144 * 7 + 4
# Instructions: 1835014
