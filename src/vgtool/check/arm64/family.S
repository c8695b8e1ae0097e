#include "common.inc"

# A child that is killed, one that execs, and an orphan that works after its parent has gone.
_start:	ldr x9, [sp]
	cmp x9, 1
	b.ne again
	spin 1000
	child killed
	reap
	child execs
	reap
	adr x0, ends
	mov x1, 0
	system __NR_pipe2
	child orphan
	leave_with 0

killed:	spin 2000
	system __NR_getpid
	mov x1, 9
	system __NR_kill

execs:	adr x0, self
	adr x1, words
	mov x2, 0
	system __NR_execve
again:	spin 3000
	leave_with 0

orphan:	ldr w0, ends + 4
	system __NR_close
	ldr w0, ends
	adr x1, ends
	mov x2, 1
	system __NR_read
	spin 4000
	leave_with 0

	.data
	.balign 8
words:	.quad self, self, 0
ends:	.long 0, 0
self:	.asciz "/proc/self/exe"

# Parent: 3 + 2002 + 11 + 11 + 4 + 5 + 3 = 2039
# Killed: 1 + 4002 + 5 = 4008
# Exec:   1 + 5 + 3 + 6002 + 3 = 6014
# Orphan: 1 + 3 + 5 + 8002 + 3 = 8014
# Instructions: 20075
