/* SPDX-License-Identifier: GPL-2.0-or-later */
/* futex.c: does the kernel's work for the futexes that are private to the process, on which locks and
 * condition variables are built. We then know at once who sleeps and who is woken, and need not ask the
 * kernel. A waiter still sleeps in the kernel, on its gate, so that signals reach it as ever. */
#include "vgtool/steady/held.h"

#define ANY_BITS 0xffffffffU

static struct waiter {
	Addr futex; /* 0 unless it is queued */
	UInt bits;
	ULong place; /* in the queue */

	/* Where it has been woken. This outlasts a call that a signal makes Valgrind start again. */
	Addr woken_at;
} waiters[MAX_THREADS];

static UInt private_operation(const UWord *args)
{
	Bool is_valid = args[1] & VKI_FUTEX_PRIVATE_FLAG && args[0] % sizeof(UInt) == 0 &&
			client_can_read(args[0], sizeof(UInt));

	return is_valid ? futex_operation(args) : ANY_BITS;
}

static Bool is_wait(UInt operation, const UWord *args)
{
	return operation == VKI_FUTEX_WAIT || (operation == VKI_FUTEX_WAIT_BITSET && (UInt)args[5]);
}

static Bool holds(Addr futex, UInt value)
{
	return *(const UInt *)raw_pointer(futex) == value;
}

static ThreadId first_in_queue(Addr futex, UInt bits)
{
	ThreadId first = 0;

	for (ThreadId tid = 1; tid <= turns.last; tid++)
		if (waiters[tid].futex == futex && waiters[tid].bits & bits &&
		    (!first || waiters[tid].place < waiters[first].place))
			first = tid;
	return first;
}

/* The kernel wakes one even if it is asked for none. One whose wait has already ended does not count. */
static long wake(Addr futex, UInt bits, Int most)
{
	long n = 0;

	for (ThreadId tid; (n == 0 || n < most) && (tid = first_in_queue(futex, bits));) {
		struct turn *turn = &turns.of[tid];
		waiters[tid].futex = 0;
		if (turn_state(turn) == TURN_BLOCKED && turn->wait->kind == WAIT_PARKED &&
		    turn_change(turn, TURN_BLOCKED, TURN_READY)) {
			waiters[tid].woken_at = futex;
			n++;
		}
	}
	turns.is_wanted |= n > 0;
	return n;
}

/* A waiter must expect to be woken for no reason, so the rare operations simply wake all that they concern.
 */
void futex_before_call(ThreadId tid, const UWord *args)
{
	UInt operation = private_operation(args);

	if (is_wait(operation, args) && waiters[tid].woken_at == args[0]) {
		waiters[tid].woken_at = 0;
		syscalls_answer(0);
	} else if (is_wait(operation, args) && !holds(args[0], args[2])) {
		syscalls_answer(-VKI_EAGAIN);
	} else if (operation == VKI_FUTEX_WAKE) {
		syscalls_answer(wake(args[0], ANY_BITS, (Int)args[2]));
	} else if (operation == VKI_FUTEX_WAKE_BITSET && (UInt)args[5]) {
		syscalls_answer(wake(args[0], args[5], (Int)args[2]));
	} else if (operation == VKI_FUTEX_REQUEUE ||
		   (operation == VKI_FUTEX_CMP_REQUEUE && holds(args[0], args[5]))) {
		syscalls_answer(wake(args[0], ANY_BITS, MAX_THREADS));
	} else if (operation == VKI_FUTEX_WAKE_OP) {
		wake(args[0], ANY_BITS, MAX_THREADS);
		wake(args[4], ANY_BITS, MAX_THREADS);
	}
}

Bool futex_park(ThreadId tid, const UWord *args)
{
	static ULong n_waits;

	UInt operation = private_operation(args);
	if (!is_wait(operation, args))
		return False;
	waiters[tid].futex = args[0];
	waiters[tid].bits = operation == VKI_FUTEX_WAIT ? ANY_BITS : args[5];
	waiters[tid].place = n_waits++;
	return True;
}

Bool futex_unpark(ThreadId tid, Addr futex)
{
	Bool is_woken = waiters[tid].woken_at == futex;

	waiters[tid].futex = 0;
	if (is_woken)
		waiters[tid].woken_at = 0;
	return is_woken;
}
