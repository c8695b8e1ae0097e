/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cpu.c: what the core must know of 64-bit Arm. */
#include "vgtool/arm64/floats.h"
#include "vgtool/tool.h"

enum {
	FRAME_INFO_BYTES = 128, /* A signal's frame has this much before its context. */
	SWITCH_BYTES = 256,     /* at most, from a load of the stack pointer to the jump that uses it */
};

/* The record of vector registers, which the kernel puts first in the spare room of a signal's context. */
struct vector_record {
	UInt magic, size;
	UInt fpsr, fpcr;
	U128 registers[32];
};
#define VECTOR_RECORD_MAGIC 0x46508001U

/* What the last thread to run had reserved with a load-exclusive. */
static ThreadId reserver;
static UWord reserved_size;

static void keep_reservation(ThreadId tid, ULong blocks_so_far)
{
	(void)blocks_so_far;
	reserver = tid;
	reserved_size = guest_get(tid, GUEST(LLSC_SIZE));
}

void cpu_start(void)
{
	VG_(track_stop_client_code)(keep_reservation);
}

/* Valgrind drops a reservation whenever it has had a turn, if only to translate the store-exclusive. The
 * program would then try again, and the count would depend on what has been translated. */
void cpu_resume(ThreadId tid)
{
	if (tid == reserver)
		guest_set(tid, GUEST(LLSC_SIZE), reserved_size);
}

static UInt word_at(Addr instruction)
{
	return *(const UInt *)raw_pointer(instruction);
}

/* Of the loads and stores, only the atomic ones jump. */
Bool cpu_restarts_itself(Addr instruction)
{
	return (word_at(instruction) & 0x0a000000) == 0x08000000;
}

/* This is DC ZVA, which clears as much as the CPU says. VEX does not know the instructions of MOPS. */
UInt cpu_bytes_copied(Addr instruction)
{
	UWord zeroing;

	if ((word_at(instruction) & ~0x1fU) != 0xd50b7420)
		return 0;
	__asm__("mrs %0, dczid_el0" : "=r"(zeroing));
	return sizeof(UInt) << (zeroing & 0xf);
}

/* These are BL and BLR. VEX takes a plain B for a call too. */
Bool cpu_is_call(Addr instruction)
{
	return word_at(instruction) >> 26 == 0x25 || (word_at(instruction) & 0xfefff000) == 0xd63f0000;
}

/* These are a MOV to SP from any register but the frame pointer, and the ADD of a register to SP with which
 * an exception lands. The search ends at an earlier BR or RET. */
Bool cpu_may_switch_stack(Addr jump)
{
	for (Addr first = cpu_code_before(jump, SWITCH_BYTES); jump > first;) {
		UInt word = word_at(jump -= sizeof(UInt));

		if (word >> 24 == 0xd6)
			break;
		if (((word & 0xfffffc1f) == 0x9100001f && (word >> 5 & 0x1f) != 29) ||
		    ((word & 0xffe0ffff) == 0x8b2063ff && (word >> 16 & 0x1f) < 8))
			return True;
	}
	return False;
}

IRExpr *cpu_return_address(IRExpr *stack)
{
	(void)stack;
	return IRExpr_Get(GUEST(X30), Ity_I64);
}

/* UDF has nothing in its upper half. */
Bool cpu_is_undefined_on_purpose(Addr instruction)
{
	return word_at(instruction) >> 16 == 0;
}

Bool cpu_correct(IRSB *out, Addr instruction)
{
	return floats_correct(out, word_at(instruction));
}

static struct vector_record *record_in_frame(Addr frame)
{
	struct vki_ucontext *context = raw_pointer(frame + FRAME_INFO_BYTES);

	return (struct vector_record *)context->uc_mcontext.__reserved;
}

void cpu_enter_handler(ThreadId tid, vki_siginfo_t *info)
{
	struct vector_record *record = record_in_frame((Addr)info);

	*record = (struct vector_record){ VECTOR_RECORD_MAGIC, sizeof(*record), floats_read_exceptions() };
	VG_(get_shadow_regs_area)(tid, (UChar *)&record->fpcr, 0, GUEST(FPCR), sizeof(record->fpcr));
	VG_(get_shadow_regs_area)(tid, (UChar *)record->registers, 0, GUEST(Q0), sizeof(record->registers));
}

void cpu_leave_handler(ThreadId tid, Addr stack)
{
	const struct vector_record *record = record_in_frame(stack);

	if (record->magic != VECTOR_RECORD_MAGIC)
		return;
	floats_write_exceptions(record->fpsr);
	VG_(set_shadow_regs_area)(tid, 0, GUEST(FPCR), sizeof(record->fpcr), (const UChar *)&record->fpcr);
	VG_(set_shadow_regs_area)
	(tid, 0, GUEST(Q0), sizeof(record->registers), (const UChar *)record->registers);
}
