/* SPDX-License-Identifier: GPL-2.0-or-later */
/* exec.c: carries out the program's execve(), so that the new program is counted too. Valgrind's own version
 * loses argv[0], edits the environment, refuses setuid programs and dies when the kernel says no. So it
 * never sees the call. */
#include "vgtool/tool.h"

enum {
	FLAG_NOFOLLOW = 0x100,
	FLAG_EMPTY_PATH = 0x1000,
	ERROR_TOO_LONG = 36,
};

/* What Valgrind only pretends to the program must be real in the kernel for the next one to inherit it. */
struct kernel_state {
	vki_sigaction_toK_t actions[LAST_SIGNAL + 1];
	vki_sigset_t mask;
	struct vki_rlimit limits[N_PRETENDED_LIMITS];
};

static Bool tracer_expected;

/* As the program inherited it. Valgrind takes that signal for itself, and calls it ignored. */
static __vki_sighandler_t last_signal_handler;

void exec_expect_tracer(Bool expected)
{
	tracer_expected = expected;
}

void exec_record_inherited(void)
{
	vki_sigaction_fromK_t action = { 0 };

	RAW(rt_sigaction, LAST_SIGNAL, NULL, &action, sizeof(vki_sigset_t));
	last_signal_handler = action.ksa_handler;
}

void exec_correct_action(Int signal, vki_sigaction_fromK_t *action)
{
	if (signal == LAST_SIGNAL && action)
		action->ksa_handler = last_signal_handler;
}

static void adopt_program_state(ThreadId tid, struct kernel_state *saved)
{
	vki_sigset_t mask;

	limits_adopt(saved->limits);
	for (Int signal = 1; signal <= LAST_SIGNAL; signal++) {
		vki_sigaction_fromK_t wanted = { 0 };
		VG_(do_sys_sigaction)(signal, NULL, &wanted);
		exec_correct_action(signal, &wanted);

		vki_sigaction_toK_t action = { 0 };
		action.ksa_handler = wanted.ksa_handler == VKI_SIG_IGN ? VKI_SIG_IGN : VKI_SIG_DFL;
		RAW(rt_sigaction, signal, &action, &saved->actions[signal], sizeof(mask));
	}
	VG_(do_sys_sigprocmask)(tid, VKI_SIG_SETMASK, NULL, &mask);
	RAW(rt_sigprocmask, VKI_SIG_SETMASK, &mask, &saved->mask, sizeof(mask));
}

static void restore_state(const struct kernel_state *saved)
{
	RAW(rt_sigprocmask, VKI_SIG_SETMASK, &saved->mask, NULL, sizeof(saved->mask));
	for (Int signal = 1; signal <= LAST_SIGNAL; signal++)
		RAW(rt_sigaction, signal, &saved->actions[signal], NULL, sizeof(saved->mask));
	limits_restore(saved->limits);
}

static Bool is_string_list(Addr list)
{
	for (; list; list += sizeof(Addr)) {
		if (!client_can_read(list, sizeof(Addr)))
			return False;

		Addr string = *(const Addr *)raw_pointer(list);
		if (!string)
			break;
		if (!client_has_string(string))
			return False;
	}
	return True;
}

/* One path for all that execveat() can name. */
static Int resolve(Int directory, const HChar *name, UWord flags, HChar ret[VKI_PATH_MAX])
{
	if (VG_(strlen)(name) >= VKI_PATH_MAX - (directory == VKI_AT_FDCWD ? 0 : 32))
		return -ERROR_TOO_LONG;
	if (!*name && !(flags & FLAG_EMPTY_PATH))
		return -VKI_ENOENT;

	name = self_resolve(directory, name);
	if (*name == '/' || directory == VKI_AT_FDCWD)
		VG_(strcpy)(ret, name);
	else if (RAW(fcntl, directory, VKI_F_GETFD) < 0)
		return -VKI_EBADF;
	else
		VG_(sprintf)(ret, "/proc/self/fd/%d%s%s", directory, *name ? "/" : "", name);

	HChar target;
	return *name && flags & FLAG_NOFOLLOW && RAW(readlinkat, VKI_AT_FDCWD, ret, &target, 1) > 0
		       ? -VKI_ELOOP
		       : 0;
}

/* A worker's wrapper must be free to start Valgrind. It counts for itself, and so leaves no gap. */
static Bool is_workers_wrapper(const HChar *const *argv)
{
	static const HChar *const words[] = { "wrap", "--worker", "--gate", NULL };

	for (Int i = 0; words[i]; i++)
		if (!argv || !argv[i] || !argv[i + 1] || VG_(strcmp)(argv[i + 1], words[i]) != 0)
			return False;
	return True;
}

Int exec_at(ThreadId tid, Int directory, Addr path, Addr argv, Addr envp, UWord flags)
{
	HChar resolved[VKI_PATH_MAX];
	struct program program = { .fd = -1 };
	struct kernel_state saved;

	if (!client_has_string(path) || !is_string_list(argv) || !is_string_list(envp))
		return -VKI_EFAULT;

	Int r = resolve(directory, raw_pointer(path), flags, resolved);
	if (r == 0)
		r = program_open(resolved, raw_pointer(envp), &program);
	if (r < 0)
		return r;
	if (tracer_expected)
		program.gap = GAP_TRACED;

	adopt_program_state(tid, &saved);
	if (is_workers_wrapper(raw_pointer(argv))) {
		RAW(close, program.fd);
		r = RAW(execve, resolved, argv, envp);
	} else {
		r = handoff_exec(&slot_handoff, &program, resolved, raw_pointer(argv), raw_pointer(envp));
	}
	restore_state(&saved);
	return r;
}
