/* SPDX-License-Identifier: GPL-2.0-or-later */
/* syscalls.c: hands each of the program's system calls to the file that deals with it, before and after
 * Valgrind's turn. Valgrind lets a tool only watch, so a call that we answer ourselves is stopped later, as
 * Valgrind passes it on to the kernel. */
#include "vgtool/tool.h"

enum {
	SYSCALL_PIDFD_SEND_SIGNAL = 424
};

/* The call that each thread is in. The first entry stands for no thread, and is never answered. */
static struct call {
	UInt number;
	Bool is_answered;
	long answer;
} calls[MAX_THREADS];

static struct call *current(void)
{
	return &calls[VG_(get_running_tid)()];
}

void syscalls_answer(long result)
{
	current()->is_answered = True;
	current()->answer = result;
}

Bool syscalls_is_answered(void)
{
	return current()->is_answered;
}

#define SYSCALL_PARAMETERS \
	UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f, UWord g, UWord h

SysRes __real_vgPlain_do_syscall(SYSCALL_PARAMETERS);
SysRes __wrap_vgPlain_do_syscall(SYSCALL_PARAMETERS);
SysRes __wrap_vgPlain_do_syscall(SYSCALL_PARAMETERS)
{
	if (quiet_takes_call(number, a, b, c))
		return VG_(mk_SysRes_Success)(c);

	/* Valgrind carries out brk() with mmap(). */
	if (current()->is_answered && number == (current()->number == SYS_brk ? SYS_mmap : current()->number))
		return VG_(mk_SysRes_Error)(VKI_EPERM);
	return __real_vgPlain_do_syscall(number, a, b, c, d, e, f, g, h);
}

static void note_signal_sent(UWord signal)
{
	if (signal == LAST_SIGNAL)
		slot_record_caveat(CAVEAT_LAST_SIGNAL);
}

void syscalls_before(ThreadId tid, UInt number, UWord *args, UInt n_args)
{
	(void)n_args;
	current()->number = number;
	seccomp_before_call(tid, number, args);
	memory_before_call(number, args);
	self_before_call(number, args);
	switch (number) {
	case SYS_write:
		slot_mark_region_edge(args[1], args[2]);
		break;
	case SYS_execve:
		syscalls_answer(exec_at(tid, VKI_AT_FDCWD, args[0], args[1], args[2], 0));
		break;
	case SYS_execveat:
		syscalls_answer(exec_at(tid, (Int)args[0], args[1], args[2], args[3], args[4]));
		break;
	case SYS_clone:
		vfork_begin(tid, args[0], args[1]);
		break;
	case SYS_getrlimit:
		limits_before_call(args[0], 0, args[1]);
		break;
	case SYS_setrlimit:
		limits_before_call(args[0], args[1], 0);
		break;
	case SYS_prlimit64:
		if ((Int)args[0] == 0 || (Int)args[0] == VG_(getpid)())
			limits_before_call(args[1], args[2], args[3]);
		break;
	case SYS_rt_sigreturn:
		signals_before_return(tid);
		break;
	case SYS_kill:
	case SYS_tkill:
	case SYS_rt_sigqueueinfo:
		note_signal_sent(args[1]);
		break;
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		note_signal_sent(args[2]);
		break;
	default:
		break;
	}
}

static void after_success(ThreadId tid, UInt number, const UWord *args, UWord result)
{
	files_note_call(number, args);
	switch (number) {
	case SYS_rt_sigaction:
		fault_handler_changed((Int)args[0]);
		stop_handler_changed((Int)args[0]);
		exec_correct_action((Int)args[0], raw_pointer(args[2]));
		break;
	case SYS_mmap:
		code_note_mapping(result, args[3], (Int)args[4]);
		break;
#ifdef SYS_open
	case SYS_open:
		code_note_opened((Int)result, args[1]);
		break;
#endif
	case SYS_openat:
		code_note_opened((Int)result, args[2]);
		break;
	case SYS_ptrace:
		if (args[0] == VKI_PTRACE_TRACEME)
			exec_expect_tracer(True);
		break;
	case SYS_getdents64:
		descriptors_hide((Int)args[0], args[1], result);
		break;
	default:
		break;
	}
	self_after_success(tid, number, args, result);
}

void syscalls_after(ThreadId tid, UInt number, UWord *args, UInt n_args, SysRes result)
{
	(void)n_args;
	if (current()->is_answered) {
		current()->is_answered = False;
		guest_set(tid, GUEST_RESULT, current()->answer);
		limits_after_call();
	} else if (!sr_isError(result)) {
		after_success(tid, number, args, sr_Res(result));
	} else if (sr_Err(result) == VKI_ENOSYS) {
		unknown_retry(tid, number, args);
	} else {
		memory_after_failure(tid, number, args, sr_Err(result));
	}

	switch (number) {
	case SYS_clone:
		vfork_end();
		break;
	case SYS_rt_sigreturn:
		signals_after_return(tid);
		break;
	case SYSCALL_PIDFD_SEND_SIGNAL:
	case SYS_rt_sigqueueinfo:
	case SYS_rt_tgsigqueueinfo:
		/* A signal to oneself arrives before the call returns. Valgrind sees to that for kill(). */
		VG_(poll_signals)(tid);
		break;
	default:
		break;
	}
}
