# What the programs in this folder share. Each has no libc, and says in its last comment what it executes.
# Build one with: cc -nostdlib -static NAME.S

#include <asm/unistd.h>

# 1 + 2 * rounds instructions.
.macro spin rounds
	mov $\rounds, %r15d
99:	dec %r15d
	jnz 99b
.endm

# 2 instructions.
.macro system number
	mov $\number, %eax
	syscall
.endm

# 3 instructions.
.macro leave_with status
	mov $\status, %edi
	system __NR_exit_group
.endm

# 6 instructions: waits for any child.
.macro reap
	mov $-1, %edi
	xor %esi, %esi
	xor %edx, %edx
	xor %r10d, %r10d
	system __NR_wait4
.endm

# 6 instructions: sets the handler in a struct sigaction.
.macro handle signal, action
	mov $\signal, %edi
	mov $\action, %esi
	xor %edx, %edx
	mov $8, %r10d
	system __NR_rt_sigaction
.endm

	.section .note.GNU-stack, "", @progbits
	.text
	.globl _start
