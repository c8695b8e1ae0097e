#include "common.inc"

# A child that is killed, one that execs, and an orphan that works after its parent has gone.
_start:	cmpq $1, (%rsp)
	jne again
	spin 1000
	system __NR_fork
	test %eax, %eax
	jz killed
	reap
	system __NR_fork
	test %eax, %eax
	jz execs
	reap
	mov $ends, %edi
	system __NR_pipe
	system __NR_fork
	test %eax, %eax
	jz orphan
	leave_with 0

killed:	spin 2000
	system __NR_getpid
	mov %eax, %edi
	mov $9, %esi
	system __NR_kill

execs:	mov $self, %edi
	mov $words, %esi
	xor %edx, %edx
	system __NR_execve
again:	spin 3000
	leave_with 0

orphan:	mov ends + 4, %edi
	system __NR_close
	mov ends, %edi
	mov $ends, %esi
	mov $1, %edx
	system __NR_read
	spin 4000
	leave_with 0

	.data
self:	.asciz "/proc/self/exe"
words:	.quad self, self, 0
ends:	.long 0, 0

# Parent: 2 + 2001 + 10 + 10 + 3 + 4 + 3 = 2033
# Killed: 2 + 4001 + 6 = 4009
# Exec:   2 + 5 + 2 + 6001 + 3 = 6013
# Orphan: 2 + 3 + 5 + 8001 + 3 = 8014
# Instructions: 20069
