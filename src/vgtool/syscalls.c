/* SPDX-License-Identifier: GPL-2.0-or-later */
/* syscalls.c: hands each of the program's system calls to the file that deals with it, before and after
 * Valgrind's turn. Valgrind lets a tool only watch a call, so the first is done from within the block, which
 * skips Valgrind and the kernel if we have answered the call ourselves. */
#include "vgtool/tool.h"

enum {
	SYSCALL_PIDFD_SEND_SIGNAL = 424,
	ADVISE_DROP = 4, /* MADV_DONTNEED */
};

static const Int registers[] = { GUEST_CALL_ARGUMENTS };
static Bool is_answered;

/* The argument that the program must get back after the call; its offset is 0 if there is none. */
static struct {
	Int offset;
	UWord value;
} changed;

void syscalls_answer(long result)
{
	is_answered = True;
	guest_set(VG_(get_running_tid)(), GUEST_RESULT, result);
}

void syscalls_change_argument(UInt index, UWord value)
{
	ThreadId tid = VG_(get_running_tid)();

	changed.offset = registers[index];
	changed.value = guest_get(tid, changed.offset);
	guest_set(tid, changed.offset, value);
}

static void note_signal_sent(UWord signal)
{
	if (signal == LAST_SIGNAL)
		slot_record_caveat(CAVEAT_LAST_SIGNAL);
}

static void before_call(ThreadId tid, UInt number, const UWord *args)
{
	/* The call may be given a buffer in a part of the stack that has not been touched yet. */
	memory_grow_stack(tid, VG_(get_SP)(tid) - VG_STACK_REDZONE_SZB);
	seccomp_before_call(tid, number, args);
	memory_before_call(number, args);
	self_before_call(number, args);
	descriptors_before_call(number, args);
	steady_before_call(tid, number, args);
	maps_before_call(number, args);
	switch (number) {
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

UWord syscalls_before(void)
{
	ThreadId tid = VG_(get_running_tid)();
	UInt number = guest_get(tid, GUEST_CALL_NUMBER);
	UWord args[COUNT_OF(registers)];

	for (UInt i = 0; i < COUNT_OF(registers); i++)
		args[i] = guest_get(tid, registers[i]);
	is_answered = False;
	heap_recall_unseen();
	if (!channel_before_call(tid, number, args))
		calls_begin(tid, number, args);
	before_call(tid, number, args);
	if (is_answered)
		calls_end(tid, number, 0);
	return is_answered;
}

static void note_opened(Int fd, Addr path, UWord flags)
{
	code_note_opened(fd, flags);
	steady_note_opened(fd, raw_pointer(path), flags);
}

static void after_success(UInt number, const UWord *args, UWord result)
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
		hooks_note_call(number, args, result);
		break;
	case SYS_brk:
		hooks_note_call(number, args, result);
		break;
#ifdef SYS_open
	case SYS_open:
		note_opened((Int)result, args[0], args[1]);
		break;
#endif
	case SYS_openat:
		note_opened((Int)result, args[1], args[2]);
		break;
	case SYS_madvise:
		if (args[2] == ADVISE_DROP)
			code_note_dropped(args[0], args[1]);
		break;
	case SYS_prctl:
		self_correct_prctl(args, result);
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
}

static void after_call(ThreadId tid, UInt number, UWord *args, UInt n_args, SysRes result)
{
	(void)n_args;
	if (changed.offset)
		guest_set(tid, changed.offset, changed.value);
	changed.offset = 0;
	calls_end(tid, number, sr_isError(result) ? sr_Err(result) : 0);

	if (!sr_isError(result))
		after_success(number, args, sr_Res(result));
	else if (sr_Err(result) == VKI_ENOSYS)
		unknown_retry(tid, number, args);
	else
		memory_after_failure(tid, number, args, sr_Err(result));
	steady_after_call(tid, number, args, result);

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

static void enter_call(ThreadId tid, UInt number, UWord *args, UInt n_args)
{
	(void)n_args;
	steady_enter_call(tid, number, args);
}

void syscalls_start(void)
{
	VG_(needs_syscall_wrapper)(enter_call, after_call);
}
