/* SPDX-License-Identifier: GPL-2.0-or-later */
/* fpu.c: loads a thread's floating-point state into the CPU when its translated code starts to run, and saves
 * it on every way back into Valgrind, faults included. */
#include "vgtool/fpu.h"

enum {
	INITIAL_X87_CONTROL = 0x37f,
	INITIAL_MXCSR = 0x1f80,
	X87_EXCEPTION_PENDING = 0x80,

	/* Two results of Valgrind's dispatcher. It does not publish them. */
	DISPATCH_MISSED = 37,
	DISPATCH_FOUND_FPU_CHANGED = 47,

	/* Valgrind starts this shadow of the registers at zero, copies it to a new thread, and keeps it in
	 * the frame of a signal. */
	SHADOW = 2,
};

struct thread_fpu {
	struct fxsave_area area;
	UWord is_set;
};
_Static_assert(sizeof(struct thread_fpu) <= sizeof(VexGuestAMD64State), "the state must fit in a shadow");

/* Of the thread whose code runs. Few programs use the x87, so its state is loaded only once it is needed. */
static struct fxsave_area *running;
static Bool x87_is_loaded;

void fpu_load_x87(void)
{
	if (x87_is_loaded)
		return;
	running->mxcsr = __builtin_ia32_stmxcsr();
	__builtin_ia32_fxrstor64(running);
	x87_is_loaded = True;
}

struct fxsave_area *fpu_save_x87(void)
{
	static const UShort control_of_vex = 0x27f;

	if (!x87_is_loaded)
		return running;
	__builtin_ia32_fxsave64(running);
	x87_is_loaded = False;
	if (running->x87_status & X87_EXCEPTION_PENDING)
		__asm__ volatile("fnclex");
	__asm__ volatile("fldcw %0; emms" : : "m"(control_of_vex));
	return running;
}

/* Generated code comes here with its stack aligned either way. */
__attribute__((used, force_align_arg_pointer)) static void leave(void)
{
	fpu_save_x87()->mxcsr = __builtin_ia32_stmxcsr();
	__builtin_ia32_ldmxcsr(INITIAL_MXCSR);
}

/*
 * The dispatcher resets the FPU on the way in, and checks on the way out that it is unchanged. So the way in
 * leads through fpu_enter, and each way out through leave().
 */
__attribute__((used)) static struct {
	Addr code;
	UInt mxcsr;
} entry;

extern const UChar fpu_enter[];
__asm__(".pushsection .text\n"
	"fpu_enter: ldmxcsr entry + 8(%rip); jmp *entry(%rip)\n"
	".irp way, chain_me_to_slowEP, chain_me_to_fastEP, xassisted, evcheck_fail\n"
	".globl __wrap_vgPlain_disp_cp_\\way\n"
	"__wrap_vgPlain_disp_cp_\\way: call leave; jmp __real_vgPlain_disp_cp_\\way\n"
	".endr\n"
	".popsection");

typedef void dispatcher(HWord result[2], VexGuestAMD64State *state, Addr code);

dispatcher __real_vgPlain_disp_run_translations, __wrap_vgPlain_disp_run_translations;
void __wrap_vgPlain_disp_run_translations(HWord result[2], VexGuestAMD64State *state, Addr code)
{
	struct thread_fpu *fpu = (struct thread_fpu *)(state + SHADOW);

	if (!fpu->is_set)
		*fpu = (struct thread_fpu){ { INITIAL_X87_CONTROL, .mxcsr = INITIAL_MXCSR }, True };
	running = &fpu->area;
	entry.code = code;
	entry.mxcsr = running->mxcsr;
	__real_vgPlain_disp_run_translations(result, state, (Addr)fpu_enter);

	/* The one way out that lies inside the dispatcher: an indirect jump to code that it does not know. */
	if (result[0] == DISPATCH_MISSED || result[0] == DISPATCH_FOUND_FPU_CHANGED) {
		leave();
		result[0] = DISPATCH_MISSED;
	}
}

Bool fpu_begin_fault(const struct vki_ucontext *context)
{
	const struct fxsave_area *interrupted = (const void *)context->uc_mcontext.fpstate;
	Bool was_loaded = x87_is_loaded;

	if (was_loaded)
		*running = *interrupted;
	else
		running->mxcsr = interrupted->mxcsr;
	x87_is_loaded = False;
	return was_loaded;
}

void fpu_end_fault(Bool x87_was_loaded)
{
	x87_is_loaded = x87_was_loaded;
}

/* The kernel gives a signal's handler a fresh FPU. By now the old state is safe in the signal's frame. */
void fpu_register_written(CorePart part, ThreadId tid, PtrdiffT offset, SizeT size)
{
	static const UWord unset = False;

	(void)size;
	if (part != Vg_CoreSignal || offset != GUEST(RIP))
		return;
	VG_(set_shadow_regs_area)
	(tid, SHADOW, __builtin_offsetof(struct thread_fpu, is_set), sizeof(unset), (const UChar *)&unset);
	guest_set(tid, GUEST(SSEROUND), Irrm_NEAREST);
}
