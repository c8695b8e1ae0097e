#include "common.inc"

# Flags and registers outlast what is not copied (PAUSE and a system call), a return, and the ends of many
# timeslices. The status is 0 if they all did.
_start:	mov $1000000, %r12d
	xor %ebx, %ebx
	mov $7, %eax
	movd %eax, %xmm9
	fld1
	std
	stc
	pause
	system __NR_getpid
1:	call keep
	adc $0, %ebx
	stc
	dec %r12d
	jnz 1b
	mov $area + 1, %edi
	stosb			# goes down, if the direction flag is still set
	cld
	sub $area, %edi
	fistpl area
	add area, %edi
	movd %xmm9, %eax
	add %eax, %edi
	add %ebx, %edi
	cmp $1000008, %edi
	setne %dil
	system __NR_exit_group

keep:	ret
	.lcomm area, 8

# 10 + 1000000 * 6 + 13
# Instructions: 6000023
