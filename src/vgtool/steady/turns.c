/* SPDX-License-Identifier: GPL-2.0-or-later */
/* turns.c: the threads' side of taking turns. Valgrind lets one thread run at a time, by a lock that a thread
 * gives up after a fixed amount of work and for each system call that may block. Who gets it next depends on
 * the kernel's scheduler. So we stand before that lock, and let only the thread ask for it whose turn it is.
 */
#include "vgtool/steady/held.h"

enum {
	SHORT_TURN_INSTRUCTIONS = 50000
};

struct turns turns;

/* What the thread that has Valgrind's lock is about to do, so that we know why it gives the lock up. */
static struct intent {
	Bool calls, ends;
	Bool is_waiting; /* it is in the kernel, with arguments that waits.c may have changed */
	UInt number;
	UWord args[6];
} intents[MAX_THREADS];

/* The thread that has Valgrind's lock, as far as it is in a call or takes turns. */
static ThreadId locker;

/* The inodes of the standard streams as the program began. */
static UWord inherited[STANDARD_ERROR + 1];

static void before_thread(ThreadId parent, ThreadId child)
{
	if (parent == VG_INVALID_THREADID)
		return;
	if (!turns.are_taken) {
		turns.holder = parent;
		turns.of[parent].state = TURN_RUNNING;
		turns.are_taken = dispatcher_start();
		if (!turns.are_taken)
			slot_record_gap(GAP_FAILURE, "no thread could be started to keep the others steady");
	}
	intents[child] = (struct intent){ 0 };
	turns.of[child] = (struct turn){ .state = TURN_STARTING };
	if (child > turns.last)
		turns.last = child;
}

/* Valgrind calls this in the parent too, for a thread that it has failed to create. */
static void before_thread_ends(ThreadId tid)
{
	if (!turn_change(&turns.of[tid], TURN_STARTING, TURN_ABSENT))
		intents[tid] = (struct intent){ .ends = True };
}

void turns_start(void)
{
	for (UWord fd = 0; fd <= STANDARD_ERROR; fd++)
		inherited[fd] = status_of(fd).st_ino;
	VG_(track_pre_thread_ll_create)(before_thread);
	VG_(track_pre_thread_ll_exit)(before_thread_ends);
}

/* The dispatcher has stayed behind with the other threads. */
void turns_after_fork(ThreadId tid)
{
	VG_(memset)(intents, 0, (turns.last + 1) * sizeof(*intents));
	VG_(memset)(&turns, 0, sizeof(turns));
	turns.of[tid].lwp = VG_(gettid)();
	turns.last = tid;
}

static enum stir stir_of(UInt number, const UWord *args)
{
	switch (number) {
	case SYS_kill:
	case SYS_tkill:
	case SYS_tgkill:
	case SYS_rt_sigqueueinfo:
	case SYS_rt_tgsigqueueinfo:
		return STIR_ALL_WAITS;
	case SYS_futex:
		return args[1] & VKI_FUTEX_PRIVATE_FLAG && waits_for_futex(args) ? STIR_NONE
										 : STIR_UNKNOWN_WAITS;
	case SYS_sched_yield:
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
		return STIR_NONE;
	default:
		return STIR_UNKNOWN_WAITS;
	}
}

void turns_enter_call(ThreadId tid, UInt number, const UWord *args)
{
	struct intent *intent = &intents[tid];

	/* While it ends the other threads, Valgrind gives up its lock without being in the kernel. */
	intent->calls = number != SYS_exit_group;
	intent->number = number;
	VG_(memcpy)(intent->args, args, sizeof(intent->args));
	locker = tid;
	waits_forget(tid);
	turns.signals_itself |=
		(number == SYS_kill || number == SYS_rt_sigqueueinfo) && (Int)args[0] == VG_(getpid)();
	if (stir_of(number, args) > turns.stir)
		turns.stir = stir_of(number, args);
}

void turns_leave_call(ThreadId tid, UInt number)
{
	turns.of[tid].awaits_answer &= !is_read(number);
	intents[tid].calls = False;
}

/* A thread that is woken in the kernel goes on there beside the running one, and would get one message or two
 * as chance has it. The standard streams that the process has inherited lead out of it. */
static Bool may_wake_in_kernel(UInt number, const UWord *args)
{
	static const UInt talking[] = { SYS_read,    SYS_readv,    SYS_write,    SYS_writev,  SYS_recvfrom,
					SYS_recvmsg, SYS_sendto,   SYS_sendmsg,  SYS_connect, SYS_sendfile,
					SYS_close,   SYS_shutdown, SYS_epoll_ctl };

	for (UInt i = 0; turns.has_listeners && i < COUNT_OF(talking); i++) {
		if (talking[i] != number)
			continue;

		struct vki_stat file = status_of(args[0]);
		return !VKI_S_ISREG(file.st_mode) && !VKI_S_ISDIR(file.st_mode) &&
		       !(args[0] <= STANDARD_ERROR && file.st_ino == inherited[args[0]]);
	}
	return stir_of(number, args) == STIR_ALL_WAITS;
}

/*
 * If turns ended only after a fixed amount of work, a few more instructions anywhere would move the end of
 * every later turn, and with that what a background compiler has finished by then. Ending one at a call ties
 * the turns that follow to an event of the program's own. Short turns go on, or each lock would cost two
 * changes.
 */
void turns_make_way(ThreadId tid, UInt number, const UWord *args)
{
	if ((turns.is_wanted && ledger_slot_count(slot_page) - turns.held_since > SHORT_TURN_INSTRUCTIONS) ||
	    may_wake_in_kernel(number, args))
		guest_end_timeslice(tid);
}

/* A thread that is waiting for its turn would take it here, and add a whole turn's work to the shortest case.
 */
void turns_start_afresh(ThreadId tid)
{
	turns.held_since = ledger_slot_count(slot_page);
	if (!turns.is_wanted)
		guest_end_timeslice(tid);
}

static void tell_dispatcher(Bool is_urgent)
{
	__atomic_fetch_add(&turns.events, 1, __ATOMIC_SEQ_CST);
	if (is_urgent || __atomic_load_n(&turns.is_dispatcher_idle, __ATOMIC_SEQ_CST))
		RAW(futex, &turns.events, VKI_FUTEX_WAKE | VKI_FUTEX_PRIVATE_FLAG, 1);
}

struct sched_lock;

void __real_vgModuleLocal_release_sched_lock(struct sched_lock *lock);
void __wrap_vgModuleLocal_release_sched_lock(struct sched_lock *lock);
void __wrap_vgModuleLocal_release_sched_lock(struct sched_lock *lock)
{
	ThreadId tid = locker;
	struct intent *intent = &intents[tid];
	struct turn *turn = &turns.of[tid];
	enum turn_state state = intent->ends ? TURN_ENDING : TURN_READY;
	Bool are_taken = turns.are_taken;

	if (intent->calls) {
		intent->calls = False;
		intent->is_waiting = True;
		turn->wait = waits_begin(tid, intent->number, intent->args);
		state = turn->wait->kind == WAIT_UNKNOWN ? TURN_CALLING : TURN_BLOCKED;
	}
	__real_vgModuleLocal_release_sched_lock(lock);
	if (!are_taken)
		return;
	__atomic_store_n(&turn->state, state, __ATOMIC_SEQ_CST);
	tell_dispatcher(state != TURN_CALLING);
}

/* A new thread is not known by the kernel's number yet, but only one is starting at a time. */
static ThreadId find_self(void)
{
	Int lwp = VG_(gettid)();

	for (ThreadId tid = 1; tid <= turns.last; tid++)
		if (turns.of[tid].lwp == lwp &&
		    !(turns.are_taken && turn_state(&turns.of[tid]) == TURN_ABSENT))
			return tid;
	for (ThreadId tid = 1; turns.are_taken && tid <= turns.last; tid++)
		if (turn_state(&turns.of[tid]) == TURN_STARTING &&
		    __atomic_compare_exchange_n(&turns.of[tid].lwp, &(Int){ 0 }, lwp, False, __ATOMIC_SEQ_CST,
						__ATOMIC_SEQ_CST))
			return tid;
	return VG_INVALID_THREADID;
}

static void await_turn(struct turn *turn)
{
	if (turn_change(turn, TURN_CALLING, TURN_RUNNING))
		return;
	if (turn_change(turn, TURN_BLOCKED, TURN_READY) || turn_change(turn, TURN_STARTING, TURN_READY) ||
	    turn_change(turn, TURN_ENDING, TURN_READY))
		tell_dispatcher(True);
	while (!__atomic_exchange_n(&turn->gate, 0, __ATOMIC_SEQ_CST))
		RAW(futex, &turn->gate, VKI_FUTEX_WAIT | VKI_FUTEX_PRIVATE_FLAG, 0, NULL);
}

void __real_vgModuleLocal_acquire_sched_lock(struct sched_lock *lock);
void __wrap_vgModuleLocal_acquire_sched_lock(struct sched_lock *lock);
void __wrap_vgModuleLocal_acquire_sched_lock(struct sched_lock *lock)
{
	ThreadId tid = steady_parts & (STEADY_CLOCK | STEADY_THREADS) ? find_self() : VG_INVALID_THREADID;

	if (tid && turns.are_taken)
		await_turn(&turns.of[tid]);
	__real_vgModuleLocal_acquire_sched_lock(lock);
	locker = tid;
	if (!intents[tid].is_waiting)
		return;
	intents[tid].is_waiting = False;
	waits_restore_arguments(tid);
	if (turns.of[tid].wait->is_expired && turns.of[tid].wait->kind != WAIT_PARKED)
		dispatcher_drop_kicks();
}
