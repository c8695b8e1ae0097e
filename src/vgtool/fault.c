/* SPDX-License-Identifier: GPL-2.0-or-later */
/* fault.c: handles a fault such as SIGSEGV, which leaves a block in its middle. The instructions that ran
 * before it must still be counted, and the program's handler must be able to resume at the right one. */
#include "vgtool/fpu.h"
#include "vgtool/tool.h"

typedef void fault_handler(Int signal, vki_siginfo_t *info, struct vki_ucontext *context);

/* From the linker: the tool's own code, as opposed to generated code. */
extern const char __executable_start[], etext[];

static fault_handler *valgrind_handler;

static Bool is_fault(Int signal)
{
	return signal == VKI_SIGSEGV || signal == VKI_SIGBUS || signal == VKI_SIGFPE;
}

static void on_fault(Int signal, vki_siginfo_t *info, struct vki_ucontext *context)
{
	Addr host_address = context->uc_mcontext.rip;
	Bool in_tool = host_address >= (Addr)__executable_start && host_address < (Addr)etext;
	struct position position = { 0 };

	/* It was sent by a process, or is not the program's. */
	if (info->si_code <= 0 || !VG_(in_generated_code)) {
		valgrind_handler(signal, info, context);
		return;
	}
	if (!in_tool && emit_find_position(host_address, &position)) {
		guest_set(VG_(get_running_tid)(), GUEST(RIP), position.address);
		slot_page[0] += position.uncounted;
	}

	Bool x87_was_loaded = fpu_begin_fault(context);
	valgrind_handler(signal, info, context);

	/* Valgrind returns only if it grew the stack. The block then goes on, and counts for itself. */
	slot_page[0] -= position.uncounted;
	fpu_end_fault(x87_was_loaded);
}

Int __real_vgPlain_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);
Int __wrap_vgPlain_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);
Int __wrap_vgPlain_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old)
{
	vki_sigaction_toK_t ours;

	if (stop_is_job_control(signal))
		return stop_sigaction(signal, action, old);
	if (is_fault(signal) && action && action->ksa_handler != VKI_SIG_DFL &&
	    action->ksa_handler != VKI_SIG_IGN) {
		valgrind_handler = (fault_handler *)(void *)action->ksa_handler;
		ours = *action;
		ours.ksa_handler = (void *)on_fault;
		action = &ours;
	}

	Int r = __real_vgPlain_sigaction(signal, action, old);
	if (r == 0 && old && (void *)old->ksa_handler == (void *)on_fault)
		old->ksa_handler = (void *)valgrind_handler;
	return r;
}

/*
 * VEX keeps most registers up to date only between blocks. A handler that mends the cause and returns, as
 * collectors and virtual machines do, needs them all. That is slower, so it waits until there is a handler.
 */
static VexRegisterUpdates register_updates = VexRegUpdUnwindregsAtMemAccess;

void fault_handler_changed(Int signal)
{
	vki_sigaction_fromK_t action;

	if (!is_fault(signal) || register_updates == VexRegUpdAllregsAtMemAccess)
		return;
	VG_(do_sys_sigaction)(signal, NULL, &action);
	if (action.ksa_handler == VKI_SIG_DFL || action.ksa_handler == VKI_SIG_IGN)
		return;

	vex_control.iropt_register_updates_default = register_updates = VexRegUpdAllregsAtMemAccess;
	VG_(discard_translations)(0, ~0ULL >> 1, "perfward");
}
