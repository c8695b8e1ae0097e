/* SPDX-License-Identifier: GPL-2.0-or-later */
/* stop.c: lets Ctrl-Z and the other signals of job control stop the program. Valgrind would catch and ignore
 * them, so its handler is given to the kernel only while the program has an action of its own. */
#include "vgtool/tool.h"

enum {
	N_STOP_SIGNALS = VKI_SIGTTOU - VKI_SIGTSTP + 1
};

/* What Valgrind believes that the kernel does. */
static struct {
	Bool set;
	vki_sigaction_toK_t action;
} believed[N_STOP_SIGNALS];

Bool stop_is_job_control(Int signal)
{
	return signal >= VKI_SIGTSTP && signal <= VKI_SIGTTOU;
}

static Bool stops_program(Int signal)
{
	vki_sigaction_fromK_t action;

	if (!stop_is_job_control(signal))
		return False;
	VG_(do_sys_sigaction)(signal, NULL, &action);
	return action.ksa_handler == VKI_SIG_DFL;
}

void stop_handler_changed(Int signal)
{
	static const vki_sigaction_toK_t by_default = { .ksa_handler = VKI_SIG_DFL };

	if (stop_is_job_control(signal) && believed[signal - VKI_SIGTSTP].set)
		RAW(rt_sigaction, signal,
		    stops_program(signal) ? &by_default : &believed[signal - VKI_SIGTSTP].action, NULL,
		    sizeof(vki_sigset_t));
}

Int stop_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old)
{
	__auto_type belief = &believed[signal - VKI_SIGTSTP];

	if (old && belief->set)
		*old = belief->action;
	else if (old)
		RAW(rt_sigaction, signal, NULL, old, sizeof(vki_sigset_t));
	if (action) {
		belief->action = *action;
		belief->set = True;
		stop_handler_changed(signal);
	}
	return 0;
}

/* Outside system calls, Valgrind keeps signals blocked and collects them with this. */
Int __real_vgPlain_sigtimedwait_zero(const vki_sigset_t *set, vki_siginfo_t *info);
Int __wrap_vgPlain_sigtimedwait_zero(const vki_sigset_t *set, vki_siginfo_t *info);
Int __wrap_vgPlain_sigtimedwait_zero(const vki_sigset_t *set, vki_siginfo_t *info)
{
	Int signal = __real_vgPlain_sigtimedwait_zero(set, info);
	if (!stops_program(signal))
		return signal;

	vki_sigset_t only = { { 1UL << (signal - 1) } };
	vki_sigset_t before;

	RAW(rt_sigprocmask, VKI_SIG_UNBLOCK, &only, &before, sizeof(only));
	RAW(tgkill, VG_(getpid)(), RAW(gettid, 0), signal);
	RAW(rt_sigprocmask, VKI_SIG_SETMASK, &before, NULL, sizeof(only));
	return 0;
}
