/* SPDX-License-Identifier: GPL-2.0-or-later */
/* waits.c: makes the timeouts of system calls go by the steady clock.
 *
 * A thread that is alone waits for as long in real time, and the clock then jumps to the deadline. Among
 * threads that take turns, the kernel is given a far longer timeout, and the dispatcher ends the call when
 * the clock has reached the deadline. */
#include "vgtool/steady/held.h"

/* The kernel's timeout remains only so that no mistake can make a test hang. */
#define PATIENCE_FACTOR 100
#define PATIENCE_AT_LEAST (30 * NS_PER_SECOND)

enum {
	NONE = -1,
	ERROR_TIMED_OUT = 110,
	SLEEP_IS_ABSOLUTE = 1,
	FUTEX_LOCK_PI2 = 13,
	SYSCALL_EPOLL_PWAIT2 = 441,
	SOCKET_RECEIVE_TIMEOUT = 20,
	SOCKET_SEND_TIMEOUT = 21,
	MOST_MILLISECONDS = 0x7fffffff,
};

/* How a call takes its timeout. The small numbers say which argument holds what. */
struct timed_call {
	UInt number;
	Char timeout;
	Long unit;      /* NS_PER_MS for a plain number; else that of the second member of a struct */
	Int timed_out;  /* the result that says so */
	Char remainder; /* where the time that was left is reported, or 0 */
	Char mask;      /* the signals that are blocked meanwhile, or 0 */
};

static const struct timed_call timed_calls[] = {
	{ SYS_futex, 3, 1, -ERROR_TIMED_OUT },
	{ SYS_clock_nanosleep, 2, 1, 0, .remainder = 3 },
	{ SYS_nanosleep, 0, 1, 0, .remainder = 1 },
	{ SYS_epoll_pwait, 3, NS_PER_MS, 0, .mask = 4 },
	{ SYSCALL_EPOLL_PWAIT2, 3, 1, 0, .mask = 4 },
	{ SYS_ppoll, 2, 1, 0, .remainder = 2, .mask = 3 },
	{ SYS_pselect6, 4, 1, 0, .remainder = 4, .mask = 5 },
	{ SYS_rt_sigtimedwait, 2, 1, -VKI_EAGAIN },
	{ SYS_semtimedop, 3, 1, -VKI_EAGAIN },
	{ SYS_mq_timedsend, 4, 1, -ERROR_TIMED_OUT },
	{ SYS_mq_timedreceive, 4, 1, -ERROR_TIMED_OUT },
#ifdef SYS_poll
	{ SYS_poll, 2, NS_PER_MS, 0 },
	{ SYS_epoll_wait, 3, NS_PER_MS, 0 },
	{ SYS_select, 4, NS_PER_US, 0, .remainder = 4 },
#endif
};

static const Int registers[] = { GUEST_CALL_ARGUMENTS };

/* The call that each thread is in. */
static struct call {
	struct wait wait;
	const struct timed_call *timed; /* NULL unless we have changed its timeout */
	Long deadline;                  /* of that, even if the dispatcher cannot end it */
	Bool is_begun, is_absolute;
	struct idleness idleness; /* only for a thread that is alone */
	struct {
		Long real, steady;
	} began;

	/* The arguments that the program has set, and those that the kernel gets. */
	UWord own[COUNT_OF(registers)], given[COUNT_OF(registers)];
	struct vki_timespec timeout;
	vki_sigset_t mask;
} calls[MAX_THREADS];

/* The kernel starts these again after any signal, so the dispatcher cannot end them. */
static Bool inherits_priority(UInt number, const UWord *args)
{
	UInt operation = futex_operation(args);

	return number == SYS_futex && (operation == VKI_FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
				       operation == VKI_FUTEX_WAIT_REQUEUE_PI);
}

Bool waits_for_futex(const UWord *args)
{
	return futex_operation(args) == VKI_FUTEX_WAIT || futex_operation(args) == VKI_FUTEX_WAIT_BITSET ||
	       inherits_priority(SYS_futex, args);
}

static Bool is_sleep(UInt number)
{
	return number == SYS_nanosleep || number == SYS_clock_nanosleep;
}

static const struct timed_call *find_timed_call(UInt number, const UWord *args)
{
	if ((number == SYS_futex && !waits_for_futex(args)) ||
	    (number == SYS_clock_nanosleep && clock_origin((Int)args[0]) == NEVER))
		return NULL;
	for (UInt i = 0; i < COUNT_OF(timed_calls); i++)
		if (timed_calls[i].number == number)
			return &timed_calls[i];
	return NULL;
}

/* The clock on which the timeout is a moment, or NONE if it is a length of time. */
static Int clock_of(UInt number, const UWord *args)
{
	if (number == SYS_clock_nanosleep)
		return args[1] & SLEEP_IS_ABSOLUTE ? (Int)args[0] : NONE;
	if (number == SYS_mq_timedsend || number == SYS_mq_timedreceive)
		return REALTIME;
	if (number != SYS_futex || futex_operation(args) == VKI_FUTEX_WAIT)
		return NONE;
	return args[1] & VKI_FUTEX_CLOCK_REALTIME || futex_operation(args) == VKI_FUTEX_LOCK_PI ? REALTIME
												: MONOTONIC;
}

/* Gives the argument that stands for this timeout. */
static UWord spell_timeout(struct call *call, Long time)
{
	if (call->timed->unit == NS_PER_MS)
		return time / NS_PER_MS < MOST_MILLISECONDS ? time / NS_PER_MS : MOST_MILLISECONDS;
	clock_store(&call->timeout, time, call->timed->unit);
	return (UWord)&call->timeout;
}

/* The dispatcher ends a call with the last signal. Valgrind keeps that unblocked for pselect6() itself. */
static void keep_last_signal_open(struct call *call)
{
	Int index = (Int)call->timed->mask;

	if (index && call->timed->number != SYS_pselect6)
		call->given[index] = dispatcher_without_kick(call->own[index], &call->mask);
}

static void change_timeout(struct call *call, const struct timed_call *timed, const UWord *args)
{
	UWord argument = args[(Int)timed->timeout];
	Long time = timed->unit == NS_PER_MS ? (Int)argument * NS_PER_MS : clock_load(argument, timed->unit);
	Int clock = clock_of(timed->number, args);
	Bool sleeps_even_for_zero = timed->number == SYS_futex || is_sleep(timed->number) || clock != NONE;

	if (time < 0 || time == NEVER || (time == 0 && !sleeps_even_for_zero))
		return;

	Long now = clock_steady(), left = clock == NONE ? time : time - clock_origin(clock) - now;
	left = left > 0 ? left : 0;
	call->timed = timed;
	call->deadline = now + left;
	call->is_absolute = clock != NONE;
	if (turns.are_taken && !inherits_priority(timed->number, args)) {
		call->wait.deadline = call->deadline;
		call->wait.not_before = call->began.real + left;
		left = left < NEVER / 2 / PATIENCE_FACTOR ? left * PATIENCE_FACTOR + PATIENCE_AT_LEAST : left;
		keep_last_signal_open(call);
	}
	if (timed->remainder)
		call->given[(Int)timed->remainder] = 0;
	call->given[(Int)timed->timeout] =
		spell_timeout(call, left + (clock == NONE ? 0 : clock_real(clock)));
}

struct wait *waits_begin(ThreadId tid, UInt number, const UWord *args)
{
	struct call *call = &calls[tid];
	const struct timed_call *timed = steady_parts & STEADY_CLOCK ? find_timed_call(number, args) : NULL;

	*call = (struct call){ .wait.deadline = NEVER, .is_begun = True };
	for (UInt i = 0; i < COUNT_OF(registers); i++)
		call->own[i] = call->given[i] = guest_get(tid, registers[i]);
	call->began.real = clock_real(MONOTONIC);
	call->began.steady = clock_steady();
	if (timed)
		change_timeout(call, timed, args);

	if (number == SYS_futex && turns.are_taken && futex_park(tid, args)) {
		call->wait.kind = WAIT_PARKED;
		call->given[0] = (UWord)&turns.of[tid].gate;
		call->given[2] = 0;
	} else if (number == SYS_sched_yield) {
		call->wait.kind = WAIT_YIELD;
	} else if (is_sleep(number) && call->timed) {
		call->wait.kind = WAIT_SLEEP;
	}
	if (!turns.are_taken && steady_parts & STEADY_CLOCK)
		call->idleness = clock_begin_idleness(call->began.real);

	for (UInt i = 0; i < COUNT_OF(registers); i++)
		guest_set(tid, registers[i], call->given[i]);
	return &call->wait;
}

/* On arm64 the result has taken the place of the first argument, unless the call is to start again. */
void waits_restore_arguments(ThreadId tid)
{
	const struct call *call = &calls[tid];

	for (UInt i = 0; i < COUNT_OF(registers); i++)
		if (guest_get(tid, registers[i]) == call->given[i])
			guest_set(tid, registers[i], call->own[i]);
}

/* Makes the call again without waiting, so that the kernel leaves all as it does after a timeout. */
static long time_out(struct call *call)
{
	const struct timed_call *timed = call->timed;
	UWord *args = call->given;

	if (call->wait.kind != WAIT_UNKNOWN)
		return timed->timed_out;
	if (timed->mask)
		args[(Int)timed->mask] = 0;
	args[(Int)timed->timeout] = spell_timeout(call, 0);
	return RAW_PADDED(timed->number, args[0], args[1], args[2], args[3], args[4], args[5], 0);
}

static void report_remainder(const struct call *call, const UWord *args, long result)
{
	const struct timed_call *timed = call->timed;
	Long left = call->deadline - clock_steady();
	Bool is_reported = !is_sleep(timed->number) || (result == -VKI_EINTR && !call->is_absolute);

	if (timed->remainder && is_reported &&
	    client_can_write(args[(Int)timed->remainder], sizeof(struct vki_timespec)))
		clock_store(raw_pointer(args[(Int)timed->remainder]), left > 0 ? left : 0, timed->unit);
}

/* Whether the call is one through which a process learns what another has done. */
static Bool hears_from_others(UInt number, const UWord *args)
{
	static const UInt listening[] = {
		SYS_wait4,   SYS_waitid,     SYS_rt_sigtimedwait, SYS_flock,           SYS_fcntl,
		SYS_semop,   SYS_semtimedop, SYS_msgrcv,          SYS_mq_timedreceive, SYS_recvfrom,
		SYS_recvmsg, SYS_recvmmsg,   SYS_accept,          SYS_accept4,
	};
	const NSegment *memory = number == SYS_futex ? VG_(am_find_nsegment)(args[0]) : NULL;

	for (UInt i = 0; i < COUNT_OF(listening); i++)
		if (listening[i] == number)
			return True;
	if (memory)
		return !(args[1] & VKI_FUTEX_PRIVATE_FLAG) && code_is_shared(memory);
	return is_read(number) && !VKI_S_ISREG(status_of(args[0]).st_mode);
}

/* A socket can have a timeout of its own, which the kernel runs in real time. */
static void follow_socket_timeout(const struct call *call, Int fd)
{
	static const Int options[] = { SOCKET_RECEIVE_TIMEOUT, SOCKET_SEND_TIMEOUT };
	Long lasted = clock_real(MONOTONIC) - call->began.real;

	for (UInt i = 0; lasted > NS_PER_MS && i < COUNT_OF(options); i++) {
		struct vki_timeval timeout = { 0 };
		RAW(getsockopt, fd, VKI_SOL_SOCKET, options[i], &timeout, &(Int){ sizeof(timeout) });

		Long length = timeout.tv_sec * NS_PER_SECOND + timeout.tv_usec * NS_PER_US;
		if (length / 2 < lasted)
			clock_advance_to(call->began.steady + length);
	}
}

static void move_clock(const struct call *call, UInt number, const UWord *args, long result)
{
	if (call->timed && result == call->timed->timed_out) {
		clock_idle_until(call->idleness, call->deadline);
		return;
	}

	Bool has_heard = hears_from_others(number, args) || (result == -VKI_EINTR && !turns.are_taken);
	if (call->idleness.since && number != SYS_futex && find_timed_call(number, args))
		clock_end_idleness(call->idleness);
	if (has_heard)
		clock_catch_up();
	if (result == -VKI_EAGAIN && number != SYS_futex)
		follow_socket_timeout(call, (Int)args[0]);
	timers_catch_up();
	clock_check_for_stall();
}

void waits_end(ThreadId tid, UInt number, const UWord *args, SysRes outcome)
{
	struct call *call = &calls[tid];
	long first = sr_isError(outcome) ? -(long)sr_Err(outcome) : (long)sr_Res(outcome), result = first;

	if (!call->is_begun)
		return;
	call->is_begun = False;

	Bool is_kicked = first == -VKI_EINTR || (number == SYS_rt_sigtimedwait && first == LAST_SIGNAL);
	if (call->wait.kind == WAIT_PARKED && futex_unpark(tid, args[0]))
		result = 0;
	else if (call->wait.is_expired && (is_kicked || call->wait.kind == WAIT_PARKED))
		result = time_out(call);
	if (result != first)
		guest_set(tid, GUEST_RESULT, result);

	if (steady_parts & STEADY_CLOCK)
		move_clock(call, number, args, result);
	if (call->timed)
		report_remainder(call, args, result);
}

void waits_forget(ThreadId tid)
{
	calls[tid].is_begun = False;
}
