/* SPDX-License-Identifier: GPL-2.0-or-later */
/* fault.c: handles a fault such as SIGSEGV, which leaves a block in its middle. The instructions that ran
 * before it must still be counted, and the program's handler must be able to resume at the right one. */
#include "vgtool/tool.h"

typedef void fault_handler(Int signal, vki_siginfo_t *info, struct vki_ucontext *context);

static fault_handler *valgrind_handler;

static Bool is_fault(Int signal)
{
	return signal == VKI_SIGSEGV || signal == VKI_SIGBUS || signal == VKI_SIGFPE ||
	       signal == VKI_SIGILL || signal == VKI_SIGTRAP;
}

/* Valgrind has room for a far larger stack than the program's limit allows, and must not use it. */
static void overflow_stack(vki_siginfo_t *info)
{
	static const vki_sigaction_toK_t by_default = { .ksa_handler = VKI_SIG_DFL };
	ThreadId tid = VG_(get_running_tid)();
	vki_sigaction_fromK_t action;

	info->si_code = VKI_SEGV_ACCERR; /* signals.c puts the true code back */
	if (limits_soft(VKI_RLIMIT_STACK) > MEMORY_LARGEST_STACK)
		slot_record_caveat(CAVEAT_STACK);

	/* The kernel would find no room for the handler's frame. */
	VG_(do_sys_sigaction)(VKI_SIGSEGV, NULL, &action);
	if (memory_is_beyond_stack(VG_(get_SP)(tid) - VKI_MINSIGSTKSZ) &&
	    !(action.sa_flags & VKI_SA_ONSTACK && VG_(thread_get_altstack_size)(tid)))
		VG_(do_sys_sigaction)(VKI_SIGSEGV, &by_default, NULL);
}

void fault_deliver(Int signal, vki_siginfo_t *info, struct vki_ucontext *context)
{
	Addr address = (Addr)info->_sifields._sigfault._addr;

	if (signal == VKI_SIGSEGV && memory_grow_stack(VG_(get_running_tid)(), address))
		return;
	if (signal == VKI_SIGSEGV && memory_is_beyond_stack(address))
		overflow_stack(info);
	valgrind_handler(signal, info, context);
}

static void on_fault(Int signal, vki_siginfo_t *info, struct vki_ucontext *context)
{
	/* It was sent by a process, or is not the program's. */
	if (info->si_code <= 0 || !VG_(in_generated_code)) {
		valgrind_handler(signal, info, context);
		return;
	}
	if (tuned_takes_fault(signal, info, context))
		return;

	ThreadId tid = VG_(get_running_tid)();
	UWord position = guest_get(tid, GUEST_PC);
	Long uncounted = (Long)position >> UNCOUNTED_SHIFT;

	guest_set(tid, GUEST_PC, position & ((1UL << UNCOUNTED_SHIFT) - 1));
	slot_page[0] += uncounted;

	UInt attributed = attribution_begin_fault(VG_(get_IP)(tid));
	fault_deliver(signal, info, context);

	/* The stack has grown. The block goes on, and counts for itself. */
	slot_page[0] -= uncounted;
	attribution_end_fault(attributed);
	guest_set(tid, GUEST_PC, position);
}

Int __real_vgPlain_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);
Int __wrap_vgPlain_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);
Int __wrap_vgPlain_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old)
{
	static Bool is_started;
	vki_sigaction_toK_t ours;

	if (stop_is_job_control(signal))
		return stop_sigaction(signal, action, old);

	/* Before Valgrind handles SIGSEGV, it may handle SIGILL for a moment to try what the CPU can do. */
	is_started |= signal == VKI_SIGSEGV;
	if (is_started && is_fault(signal) && action && action->ksa_handler != VKI_SIG_DFL &&
	    action->ksa_handler != VKI_SIG_IGN) {
		valgrind_handler = (fault_handler *)(void *)action->ksa_handler;
		ours = *action;
		ours.ksa_handler = (void *)on_fault;
		ours.sa_flags |= VKI_SA_ONSTACK; /* a tuned part may run on the program's stack */
		action = &ours;
	}

	Int r = __real_vgPlain_sigaction(signal, action, old);
	if (r == 0 && old && (void *)old->ksa_handler == (void *)on_fault) {
		old->ksa_handler = (void *)valgrind_handler;
		old->sa_flags &= ~VKI_SA_ONSTACK;
	}
	return r;
}

/*
 * VEX keeps most registers up to date only between blocks. A handler that mends the cause and returns, as
 * collectors and virtual machines do, needs them all. That is slower, so it waits until there is a handler.
 */
void fault_handler_changed(Int signal)
{
	vki_sigaction_fromK_t action;

	if (!is_fault(signal) ||
	    VG_(clo_vex_control).iropt_register_updates_default >= VexRegUpdAllregsAtMemAccess)
		return;
	VG_(do_sys_sigaction)(signal, NULL, &action);
	if (action.ksa_handler == VKI_SIG_DFL || action.ksa_handler == VKI_SIG_IGN)
		return;

	VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtMemAccess;
	vex_control.iropt_register_updates_default = VexRegUpdAllregsAtMemAccess;
	VG_(discard_translations)(0, MEMORY_ALL, "perfward");
}
