/* SPDX-License-Identifier: GPL-2.0-or-later */
/* timers.c: keeps alarms, interval timers and timer descriptors in step with the steady clock. They run in
 * real time, since the kernel delivers them. A program that finds one expired expects its clock to say so
 * too, and might else set the timer again for ever. */
#include "vgtool/steady/held.h"

enum {
	MAX_TIMERS = 256, /* The clock follows any further ones only as it follows the outside world. */
	TIMER_IS_ABSOLUTE = 1,
	REAL_INTERVAL_TIMER = 0,
};

/* A timer is known by the call that sets it, and by that call's first argument. */
static struct timer {
	UInt number;
	Int id;
	Long real, steady; /* its next expiry */
	Long interval;
} timers[MAX_TIMERS];
static UInt n_timers;

void timers_forget(void)
{
	n_timers = 0;
}

static void forget(UInt number, Int id)
{
	for (UInt i = 0; i < n_timers; i++)
		if (timers[i].number == number && timers[i].id == id)
			timers[i] = timers[--n_timers];
}

void timers_catch_up(void)
{
	Long now = n_timers ? clock_real(MONOTONIC) : 0;

	for (UInt i = n_timers; i-- > 0;) {
		struct timer *timer = &timers[i];
		if (now < timer->real)
			continue;

		Long later = timer->interval ? (now - timer->real) / timer->interval * timer->interval : 0;
		clock_advance_to(timer->steady + later);
		timer->real += later + timer->interval;
		timer->steady += later + timer->interval;
		if (!timer->interval)
			*timer = timers[--n_timers];
	}
}

static void note(UInt number, Int id, Long delay, Long interval)
{
	if (delay < 0 || interval < 0)
		return;
	timers_catch_up();
	forget(number, id);
	if (delay > 0 && delay < NEVER && n_timers < MAX_TIMERS)
		timers[n_timers++] =
			(struct timer){ number, id, clock_real(MONOTONIC) + delay, clock_steady() + delay,
					interval < NEVER ? interval : 0 };
}

/* The call does not name the timer's clock, but a date is far larger than the time since the boot, and that
 * is far larger than any CPU time. */
static Long delay_until(Long moment)
{
	Long origin = clock_origin(moment > clock_origin(REALTIME) / 2 ? REALTIME : MONOTONIC);
	Long delay = moment > origin / 2 ? moment - origin - clock_steady() : moment - clock_cpu_time();

	return delay > 0 ? delay : 1;
}

/* The kernel does not know the steady clock, so it is given a delay in the place of a moment. */
static void set_by_id(UInt number, const UWord *args)
{
	Long interval = clock_load(args[2], 1), value = clock_load(args[2] + sizeof(struct vki_timespec), 1);
	Bool is_moment = args[1] & TIMER_IS_ABSOLUTE && value > 0 && value < NEVER && interval >= 0;
	struct vki_itimerspec relative;

	note(number, (Int)args[0], is_moment ? delay_until(value) : value, interval);
	if (!is_moment)
		return;
	clock_store(&relative.it_interval, interval, 1);
	clock_store(&relative.it_value, delay_until(value), 1);
	syscalls_answer(RAW_PADDED(number, args[0], 0, &relative, args[3], 0, 0, 0));
}

void timers_before_call(UInt number, const UWord *args)
{
	switch (number) {
#ifdef SYS_alarm
	case SYS_alarm:
		note(SYS_setitimer, REAL_INTERVAL_TIMER, (UInt)args[0] * NS_PER_SECOND, 0);
		break;
#endif
	case SYS_setitimer:
		if ((Int)args[0] == REAL_INTERVAL_TIMER)
			note(number, REAL_INTERVAL_TIMER,
			     clock_load(args[1] + sizeof(struct vki_timeval), NS_PER_US),
			     clock_load(args[1], NS_PER_US));
		break;
	case SYS_timer_settime:
	case SYS_timerfd_settime:
		set_by_id(number, args);
		break;
	case SYS_timer_delete:
		note(SYS_timer_settime, (Int)args[0], 0, 0);
		break;
	case SYS_close:
		note(SYS_timerfd_settime, (Int)args[0], 0, 0);
		break;
	default:
		break;
	}
}
