/* SPDX-License-Identifier: GPL-2.0-or-later */
/* dispatcher.c: a thread of the tool's own, which decides whose turn it is.
 *
 * When a turn ends, it first lets the process come to rest: each thread that is in the kernel must have come
 * back, or be asleep there. Which threads are ready then depends only on what the program has done, and not
 * on how fast. It ends the waits whose deadline has passed, and gives the turn to the next ready thread by
 * number.
 *
 * It never waits for long for a thread that does not come to rest. That can cost steadiness, but a test that
 * ends natively ends here too. Valgrind does not know this thread, so it must call nothing of Valgrind's that
 * has state. */
#include "vgtool/steady/held.h"

#define PATIENCE NS_PER_SECOND
#define FIRST_NAP (20 * NS_PER_US)
#define LONGEST_NAP (2 * NS_PER_MS)

/* A change of turn takes about this long, so the clock keeps going while threads only spin or yield. */
#define TURN_NS (20 * NS_PER_US)

enum {
	STACK_BYTES = 64 << 10,
	SYSCALL_CLOSE_RANGE = 436,
	SET_TIMER_SLACK = 29,
	QUEUED_BY_PROCESS = -1, /* SI_QUEUE */
	STAT_START_BYTES = 64,  /* hold the thread's number, its name and its state */
	OWN_DESCRIPTORS = 12,   /* that Valgrind has above the program's */

	/* It has descriptors of its own, so that those which it opens take no numbers from the program. */
	CLONE_FLAGS = VKI_CLONE_VM | VKI_CLONE_FS | VKI_CLONE_SIGHAND | VKI_CLONE_THREAD,
};

/* The folder /proc/self/task. */
static Int tasks_fd;

/* Waits until the events differ from those that were seen, or for so much real time. */
static void await_event(UInt seen, Long time)
{
	struct vki_timespec timeout;

	clock_store(&timeout, time, 1);
	RAW(futex, &turns.events, VKI_FUTEX_WAIT | VKI_FUTEX_PRIVATE_FLAG, seen,
	    time < NEVER ? &timeout : NULL);
}

static UInt events(void)
{
	return __atomic_load_n(&turns.events, __ATOMIC_SEQ_CST);
}

/* The kernel's letter for the state of the thread, or 'X' if it is gone. */
static HChar state_in_kernel(Int lwp)
{
	HChar path[sizeof("2147483647/stat")], text[STAT_START_BYTES + 1] = "";

	VG_(sprintf)(path, "%d/stat", lwp);
	Int fd = RAW(openat, tasks_fd, path, VKI_O_RDONLY);
	RAW(read, fd, text, STAT_START_BYTES);
	RAW(close, fd);

	const HChar *name_end = VG_(strrchr)(text, ')');
	return name_end ? name_end[2] : 'X';
}

static Bool is_asleep(const struct turn *turn)
{
	HChar state = state_in_kernel(turn->lwp);

	return state == 'S' || state == 'X';
}

static Bool sleeps_in_call(const struct turn *turn)
{
	return !turn->awaits_answer && is_asleep(turn);
}

/* The kernel has by then woken whoever waits to join it. The first thread stays as a zombie. */
static Bool is_gone(const struct turn *turn)
{
	HChar state = state_in_kernel(turn->lwp);

	return state == 'X' || state == 'Z';
}

static Bool is_never(const struct turn *turn)
{
	(void)turn;
	return False;
}

/* A kick that arrives just before the call does nothing, so it is sent again until the thread is back. */
static Bool kick(const struct turn *turn)
{
	vki_siginfo_t info = { .si_signo = LAST_SIGNAL, .si_code = QUEUED_BY_PROCESS };

	RAW(rt_tgsigqueueinfo, RAW(getpid, 0), turn->lwp, LAST_SIGNAL, &info);
	return False;
}

/* Waits until the thread passes the test, which may run many times, or is overdue. Returns false if it leaves
 * this state first. */
static Bool await_rest(struct turn *turn, enum turn_state state, Bool (*is_at_rest)(const struct turn *turn))
{
	Long nap = FIRST_NAP, waited = 0;

	for (UInt seen = events(); turn_state(turn) == state; seen = events()) {
		turn->is_overdue = waited > PATIENCE;
		if (turn->is_overdue || is_at_rest(turn))
			return True;
		await_event(seen, nap);
		waited += events() == seen ? nap : 0;
		nap = nap < LONGEST_NAP ? 2 * nap : nap;
	}
	return False;
}

static void await_end_of_turn(struct turn *turn)
{
	for (;;) {
		__atomic_store_n(&turns.is_dispatcher_idle, True, __ATOMIC_SEQ_CST);
		for (UInt seen = events(); turn_state(turn) == TURN_RUNNING; seen = events())
			await_event(seen, NEVER);
		__atomic_store_n(&turns.is_dispatcher_idle, False, __ATOMIC_SEQ_CST);

		/* Most calls are back at once, and are not worth a question to the kernel. */
		UInt seen = events();
		if (turn_state(turn) == TURN_CALLING)
			await_event(seen, FIRST_NAP);
		if (events() == seen && await_rest(turn, TURN_CALLING, sleeps_in_call)) {
			turn->awaits_answer = False;
			turn_change(turn, TURN_CALLING, TURN_BLOCKED);
		}

		enum turn_state state = turn_state(turn);
		if (state != TURN_CALLING && state != TURN_RUNNING)
			return;
	}
}

static void settle_comers_and_leavers(void)
{
	for (struct turn *turn = turns.of + 1; turn <= turns.of + turns.last; turn++) {
		if (turn_state(turn) == TURN_STARTING && !turn->is_overdue)
			await_rest(turn, TURN_STARTING, is_never);
		if (turn_state(turn) != TURN_ENDING)
			continue;
		await_rest(turn, TURN_ENDING, is_gone);
		turn_change(turn, TURN_ENDING, TURN_ABSENT);
		turns.stir = turns.stir > STIR_UNKNOWN_WAITS ? turns.stir : STIR_UNKNOWN_WAITS;
	}
}

static void settle_one(struct turn *turn)
{
	if (turn_state(turn) == TURN_READY && turns.signals_itself)
		await_rest(turn, TURN_READY, is_asleep);
	if (turn_state(turn) != TURN_BLOCKED || turn->is_overdue)
		return;
	if (turn->wait->kind == WAIT_YIELD)
		await_rest(turn, TURN_BLOCKED, is_never);
	else if (turns.stir >= (turn->wait->kind == WAIT_UNKNOWN ? STIR_UNKNOWN_WAITS : STIR_ALL_WAITS))
		await_rest(turn, TURN_BLOCKED, is_asleep);
}

/* A call that ends can end another, as when a reader makes room in a pipe. So this goes on while any does. */
static void settle(void)
{
	UInt seen;

	settle_comers_and_leavers();
	settle_one(&turns.of[turns.holder]);
	do {
		seen = events();
		for (ThreadId tid = 1; tid <= turns.last; tid++)
			settle_one(&turns.of[tid]);
	} while (events() != seen);
	turns.stir = turns.signals_itself ? STIR_ALL_WAITS : STIR_NONE;
}

static UInt count_ready(void)
{
	UInt n = 0;

	for (ThreadId tid = 1; tid <= turns.last; tid++)
		n += turn_state(&turns.of[tid]) == TURN_READY;
	return n;
}

/* Waits until this real time, which may be NEVER. Returns false if more than so many threads are ready first.
 */
static Bool await_real_time(Long end, UInt n_ready)
{
	for (UInt seen = events(); count_ready() <= n_ready; seen = events()) {
		Long left = end < NEVER ? end - clock_real(MONOTONIC) : NEVER;
		if (left <= 0)
			return True;
		await_event(seen, left);
	}
	return False;
}

/* Ends the waits whose deadline has passed, and gives the earliest of the others. */
static Long expire_waits(void)
{
	Long now = clock_steady(), earliest = NEVER;

	for (struct turn *turn = turns.of + 1; turn <= turns.of + turns.last; turn++) {
		if (turn_state(turn) != TURN_BLOCKED || turn->wait->is_expired)
			continue;
		if (turn->wait->deadline > now) {
			earliest = turn->wait->deadline < earliest ? turn->wait->deadline : earliest;
			continue;
		}

		/* Work can drive the clock faster than real time, and another process must have its time to
		 * answer. */
		if (!await_real_time(turn->wait->not_before, count_ready()))
			break;
		turn->wait->is_expired = True;
		if (turn->wait->kind == WAIT_PARKED)
			turn_change(turn, TURN_BLOCKED, TURN_READY);
		else
			await_rest(turn, TURN_BLOCKED, kick);
	}
	return earliest;
}

static ThreadId next_ready(void)
{
	for (ThreadId i = 0; i < turns.last; i++) {
		ThreadId tid = (turns.holder + i) % turns.last + 1;
		if (turn_state(&turns.of[tid]) == TURN_READY)
			return tid;
	}
	return VG_INVALID_THREADID;
}

/* With no thread ready, time passes for real, since something outside may well answer before the deadline. */
static void idle_until(Long deadline)
{
	struct idleness idleness = clock_begin_idleness(clock_real(MONOTONIC));
	Long end = deadline < NEVER ? idleness.since + deadline - clock_steady() : NEVER;

	if (await_real_time(end, 0)) {
		clock_idle_until(idleness, deadline);
		return;
	}
	clock_end_idleness(idleness);
	turns.stir = STIR_ALL_WAITS;
}

static void give_turn(ThreadId tid)
{
	struct turn *turn = &turns.of[tid];

	if (turns.holder != tid)
		turns.held_since = ledger_slot_count(slot_page);
	turns.holder = tid;
	turn->is_overdue = False;
	turn_change(turn, TURN_READY, TURN_RUNNING);
	turns.is_wanted = count_ready() > 0;
	turns.has_listeners = False;
	for (const struct turn *other = turns.of + 1; other <= turns.of + turns.last; other++)
		turns.has_listeners |= turn_state(other) == TURN_BLOCKED && other->wait->kind == WAIT_UNKNOWN;
	__atomic_store_n(&turn->gate, 1, __ATOMIC_SEQ_CST);
	RAW(futex, &turn->gate, VKI_FUTEX_WAKE | VKI_FUTEX_PRIVATE_FLAG, 1);
}

/* Copies of the program's descriptors would keep its pipes open. Linux before 5.9 closes only one at a time.
 */
static void close_descriptors(void)
{
	if (RAW_PADDED(SYSCALL_CLOSE_RANGE, 0, ~0U, 0, 0, 0, 0, 0) < 0)
		for (Int fd = 0; fd < VG_(fd_hard_limit) + OWN_DESCRIPTORS; fd++)
			RAW(close, fd);
}

static void dispatch(void)
{
	close_descriptors();
	tasks_fd = RAW(openat, VKI_AT_FDCWD, "/proc/self/task", OPEN_PATH);
	RAW(prctl, SET_TIMER_SLACK, 1);
	for (;;) {
		await_end_of_turn(&turns.of[turns.holder]);
		clock_charge(TURN_NS);
		clock_check_for_stall();
		for (;;) {
			settle();
			Long deadline = expire_waits();
			if (next_ready())
				break;
			idle_until(deadline);
		}
		give_turn(next_ready());
	}
}

typedef void signal_handler(Int signal, vki_siginfo_t *info, void *context);

static signal_handler *valgrind_handler;

/* Valgrind sends the same signal to end a thread. A kick needs only to interrupt the call. */
static void on_last_signal(Int signal, vki_siginfo_t *info, void *context)
{
	if (info->si_code != QUEUED_BY_PROCESS)
		valgrind_handler(signal, info, context);
}

static void share_last_signal(void)
{
	vki_sigaction_toK_t action = { 0 };

	RAW(rt_sigaction, LAST_SIGNAL, NULL, &action, sizeof(vki_sigset_t));
	if (!valgrind_handler)
		valgrind_handler = (signal_handler *)(void *)action.ksa_handler;
	action.ksa_handler = (void *)on_last_signal;
	action.sa_flags &= ~VKI_SA_RESTART;
	RAW(rt_sigaction, LAST_SIGNAL, &action, NULL, sizeof(vki_sigset_t));
}

void dispatcher_drop_kicks(void)
{
	static const vki_sigset_t last = { { 1UL << (LAST_SIGNAL - 1) } };
	static const struct vki_timespec at_once;

	while (RAW(rt_sigtimedwait, &last, NULL, &at_once, sizeof(last)) > 0)
		continue;
}

UWord dispatcher_without_kick(Addr set, vki_sigset_t *room)
{
	if (!client_can_read(set, sizeof(*room)))
		return set;
	*room = *(const vki_sigset_t *)raw_pointer(set);
	room->sig[0] &= ~(1UL << (LAST_SIGNAL - 1));
	return (UWord)room;
}

/* The new thread starts in the middle of this with another stack, so it must not return to compiled code. */
static long start_thread(void (*function)(void), UChar *stack_top)
{
#ifdef VGA_amd64
	long result = SYS_clone;

	__asm__ volatile("syscall; test %%rax, %%rax; jnz 1f; call *%%rbx; 1:"
			 : "+a"(result)
			 : "D"((long)CLONE_FLAGS), "S"(stack_top), "b"(function)
			 : "rcx", "r11", "memory", "cc");
	return result;
#else
	register long x8 __asm__("x8") = SYS_clone;
	register long x0 __asm__("x0") = CLONE_FLAGS;
	register UChar *x1 __asm__("x1") = stack_top;

	__asm__ volatile("svc 0; cbnz x0, 1f; blr %3; 1:"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(function)
			 : "memory");
	return x0;
#endif
}

Bool dispatcher_start(void)
{
	static UChar stack[STACK_BYTES] __attribute__((aligned(16)));
	vki_sigset_t all = { { ~0UL } }, before;

	share_last_signal();
	RAW(rt_sigprocmask, VKI_SIG_SETMASK, &all, &before, sizeof(all));
	long lwp = start_thread(dispatch, stack + STACK_BYTES);
	RAW(rt_sigprocmask, VKI_SIG_SETMASK, &before, NULL, sizeof(all));
	return lwp > 0;
}
