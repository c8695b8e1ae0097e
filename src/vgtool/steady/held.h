/* SPDX-License-Identifier: GPL-2.0-or-later */
/* held.h: how the files of this folder call each other. docs/steady.md describes what a program sees.
 *
 * Times are in nanoseconds. A steady time counts from the start of the command, and a real one is that of the
 * kernel's monotonic clock. */
#pragma once

#include "vgtool/tool.h"

#define NS_PER_MS 1000000LL
#define NS_PER_US 1000LL
#define NEVER (1LL << 62)

enum {
	STANDARD_ERROR = 2
};

/* steady.c: what a process keeps in its slot, so that it outlasts an exec. */

struct kept {
	Long work_offset; /* added to the slot's count, this gives the instructions since the clock was read
			   */
	Long worked;      /* the steady time of the work before that */
	Long waited;      /* the steady time that has passed without work */
	UInt readings;    /* a bit for each kind of clock that the program has read */

	/* When the clock was last checked for a stall. */
	struct {
		Long real, steady, user; /* the last is CPU time */
	} checked;

	ULong random;       /* the state of the generator */
	ULong hidden_cores; /* a bit for each core in view that the program has given up */
};

#define steady_kept \
	(*(volatile struct kept *)(slot_page + (LEDGER_PAGE - STEADY_SLOT_BYTES) / sizeof(*slot_page)))

static inline Bool is_read(UInt number)
{
	return number == SYS_read || number == SYS_readv || number == SYS_pread64 || number == SYS_preadv ||
	       number == SYS_preadv2;
}

/* random.c: the bytes that the kernel and the CPU would have drawn. */

ULong random_next(void);
void random_start(void);
void random_after_success(UInt number, const UWord *args, UWord result);

/* cores.c: the cores in view. */

void cores_before_call(ThreadId tid, UInt number, const UWord *args);
void cores_note_opened(Int fd, UWord flags);

/* clock.c: the steady clock, which goes by the work that a process has done and the time that it has slept.
 */

enum clock_number {
	REALTIME = 0,
	MONOTONIC = 1,
	PROCESS_CPU = 2,
	THREAD_CPU = 3,
	MONOTONIC_RAW = 4,
	REALTIME_COARSE = 5,
	MONOTONIC_COARSE = 6,
	BOOTTIME = 7,
	ATOMIC_TIME = 11,
};

Long clock_steady(void);
Long clock_cpu_time(void);
Long clock_real(Int clock);

/* What the program's clock of this id shows at steady time 0, or NEVER if it is no clock of the time of day.
 */
Long clock_origin(Int clock);

/* Lets the clock go on as if so much work had been done, or up to a steady time without work. */
void clock_charge(Long time);
void clock_advance_to(Long time);

/* Gives the time at which the child starts. */
Long clock_before_fork(void);

/* Catches up with the process of the command whose clock has got furthest. */
void clock_catch_up(void);

/* The start of a stretch in which the process has nothing to do. */
struct idleness {
	Long since;    /* real */
	Long furthest; /* the steady time that any process had reached */
};

/* Call the second if the stretch has lasted until this deadline, and the third if it has ended earlier. */
struct idleness clock_begin_idleness(Long since);
void clock_idle_until(struct idleness idleness, Long deadline);
void clock_end_idleness(struct idleness idleness);

/* Gives the clock the real time of the last few seconds, if it has all but stood still in them. */
void clock_check_for_stall(void);

/* Reads the clock for the program, as the counter of cycles does. */
ULong clock_read_cycles(void);

/* Returns whether the call reads a clock, and answers it, or one that sets a clock, if the clock is held
 * still. */
Bool clock_before_call(UInt number, const UWord *args);

/* A struct timespec or struct timeval, whose second member counts in this unit. The first gives a negative
 * time if it cannot be read or is malformed, and NEVER if it is too large to matter. */
Long clock_load(Addr from, Long unit);
void clock_store(void *to, Long time, Long unit);

/* timers.c: timers, which run in real time. */

void timers_before_call(UInt number, const UWord *args);
void timers_forget(void);

/* Moves the steady clock past the expiry of each timer that has really expired. */
void timers_catch_up(void);

/* waits.c: system calls that block, and their timeouts. */

enum wait_kind {
	WAIT_UNKNOWN, /* it may return at once, or block until the kernel sees a reason to end it */
	WAIT_YIELD,   /* it returns at once, and asks that others run first */
	WAIT_SLEEP,   /* only its deadline or a signal ends it */
	WAIT_PARKED,  /* it is for a private futex, and the thread sleeps on its gate in its place */
};

struct wait {
	enum wait_kind kind;
	Long deadline;   /* steady, or NEVER */
	Long not_before; /* the real time at which the timeout would run out */
	Bool is_expired; /* the dispatcher has ended it at its deadline */
};

/* Whether a call of futex() with these arguments is one that waits. */
Bool waits_for_futex(const UWord *args);

/* The thread is about to make the call, and has changed arguments until waits_restore_arguments(). */
struct wait *waits_begin(ThreadId tid, UInt number, const UWord *args);
void waits_restore_arguments(ThreadId tid);
void waits_forget(ThreadId tid); /* a call that never ended, since a signal made it start again */
void waits_end(ThreadId tid, UInt number, const UWord *args, SysRes outcome);

/* futex.c: the futexes that are private to the process, while its threads take turns. */

static inline UInt futex_operation(const UWord *args)
{
	return args[1] & ~(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME);
}

void futex_before_call(ThreadId tid, const UWord *args);

/* Returns whether the call is a wait that we take over from the kernel, and if so queues the thread. */
Bool futex_park(ThreadId tid, const UWord *args);

/* Takes the thread out of the queue, and returns whether another has woken it. */
Bool futex_unpark(ThreadId tid, Addr futex);

/* turns.c: lets threads run in turns, in an order that depends on nothing but their work. */

enum turn_state {
	TURN_ABSENT,
	TURN_STARTING, /* it has been created, and has not yet asked for a turn */
	TURN_READY,
	TURN_RUNNING,
	TURN_CALLING, /* it is in the kernel, and goes on with its turn if it comes back without sleeping */
	TURN_BLOCKED,
	TURN_ENDING,
};

/* What the calls of a turn may have woken in the kernel. Each includes the one before. */
enum stir {
	STIR_NONE,
	STIR_UNKNOWN_WAITS,
	STIR_ALL_WAITS,
};

extern struct turns {
	struct turn {
		UInt state; /* enum turn_state */
		UInt gate; /* a futex that is 1 while the thread has been given a turn and has not taken it */
		Int lwp;   /* the kernel's number for the thread */
		struct wait *wait; /* while it is calling or blocked */
		Bool is_overdue; /* it has neither come back nor gone to sleep, and is no longer waited for */

		/* It keeps its turn until it has read perfward's answer at the edge of a region. */
		Bool awaits_answer;
	} of[MAX_THREADS];
	ThreadId last;    /* no thread with a higher number has ever existed */
	ThreadId holder;  /* the thread that has the turn, or had it last */
	ULong held_since; /* the slot's count when that thread took over from another */
	UInt events;      /* a futex that grows with each change that the dispatcher must look at */
	UInt is_dispatcher_idle;
	UChar stir;     /* enum stir */
	Bool is_wanted; /* another thread was ready when the turn began, or has been woken by its holder */
	Bool has_listeners; /* when the turn began, another thread was in a wait of unknown kind */

	/* The kernel gives a signal for the whole process to any thread that is in a call. Once the process
	 * has sent itself one, every thread must be at rest before each turn. */
	Bool signals_itself;
	Bool are_taken; /* false until a second thread is created, and if threads are not held still */
} turns;

void turns_start(void);
void turns_after_fork(ThreadId tid);
void turns_enter_call(ThreadId tid, UInt number, const UWord *args);
void turns_leave_call(ThreadId tid, UInt number);

/* Before a system call: ends the turn soon after it, if other threads should come next. */
void turns_make_way(ThreadId tid, UInt number, const UWord *args);

/* As a case opens: lets its turns begin alike, whatever came before. */
void turns_start_afresh(ThreadId tid);

/* Changes the thread's state if it is the expected one, and returns whether it was. */
static inline Bool turn_change(struct turn *turn, UInt expected, enum turn_state state)
{
	return __atomic_compare_exchange_n(&turn->state, &expected, state, False, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static inline enum turn_state turn_state(const struct turn *turn)
{
	return __atomic_load_n(&turn->state, __ATOMIC_SEQ_CST);
}

/* dispatcher.c: the thread of the tool's own that decides whose turn it is. */

/* Returns whether it could be started. */
Bool dispatcher_start(void);

/* In a thread whose wait has expired: drops the signals that were sent to end it, and came too late. */
void dispatcher_drop_kicks(void);

/* Gives a copy of the program's set of signals that lacks the kick, in the room given, or the set itself if
 * it cannot be read. */
UWord dispatcher_without_kick(Addr set, vki_sigset_t *room);
