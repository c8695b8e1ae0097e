# What the programs in this folder share. Each has no libc, and says in its last comment what it executes.
# Build one with: cc -nostdlib -static NAME.S

#include <asm/unistd.h>

# 2 + 2 * rounds instructions.
.macro spin rounds
	mov x15, (\rounds) & 0xffff
	movk x15, (\rounds) >> 16, lsl 16
99:	subs x15, x15, 1
	b.ne 99b
.endm

# 2 instructions.
.macro system number
	mov x8, \number
	svc 0
.endm

# 3 instructions.
.macro leave_with status
	mov x0, \status
	system __NR_exit_group
.endm

# 5 instructions, with the branch that takes the child to the label. The child runs that last one.
.macro child label
	mov x0, 17		// SIGCHLD
	mov x1, 0
	system __NR_clone
	cbz x0, \label
.endm

# 6 instructions: waits for any child.
.macro reap
	mov x0, -1
	mov x1, 0
	mov x2, 0
	mov x3, 0
	system __NR_wait4
.endm

	.section .note.GNU-stack, "", %progbits
	.text
	.globl _start
