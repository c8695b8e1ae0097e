#include "common.inc"

# Code that changes between calls, as a just-in-time compiler makes it. The status is 0 if each version ran.
_start:	xor %edi, %edi
	mov $4096, %esi
	mov $7, %edx
	mov $0x22, %r10d	# MAP_PRIVATE and MAP_ANONYMOUS
	mov $-1, %r8
	xor %r9d, %r9d
	system __NR_mmap
	mov %rax, %rbp
	movb $0xb8, (%rbp)	# mov $N, %eax
	movb $0xc3, 5(%rbp)	# ret
	xor %ebx, %ebx
	mov $10, %ecx
1:	mov %ecx, 1(%rbp)
	call *%rbp
	add %eax, %ebx
	loop 1b
	lea -55(%rbx), %edi
	system __NR_exit_group

# 8 + 5 + 10 * 6 + 3
# Instructions: 76
