#include "common.inc"

# A repeated string instruction counts once, for any length. An instruction that jumps to itself counts each time.
_start:	mov $area, %edi
	mov $5000, %ecx
	rep stosb
	rep stosb		# with nothing left to do
	mov $area, %edi
	mov $area + 8, %esi
	mov $100, %ecx
	repe cmpsb		# to the end
	movb $1, area + 200
	mov $1000, %ecx
	repe cmpsb		# to a difference
	mov $70, %ecx
1:	loop 1b
	lock incl area
	leave_with 0
	.lcomm area, 8192

# 11 + 1 + 70 + 1 + 3
# Instructions: 86
