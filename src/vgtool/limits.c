/* SPDX-License-Identifier: GPL-2.0-or-later */
/* limits.c: keeps the program's own view of the limits that would also bind Valgrind. The kernel has larger
 * ones, and descriptors.c, memory.c and fault.c hold the program to its own. */
#include "vgtool/tool.h"

/* How far a program can raise its limit on descriptors in effect. The kernel's table grows with it, at each
 * fork. */
enum {
	DESCRIPTOR_ROOM = 16384
};

static struct pretended {
	Int resource;
	struct vki_rlimit limit;
} pretended[N_PRETENDED_LIMITS] = {
	{ VKI_RLIMIT_NOFILE },
	{ VKI_RLIMIT_STACK },
	{ VKI_RLIMIT_DATA },
	{ LIMIT_ADDRESS_SPACE },
};

static struct pretended *find(UInt resource)
{
	for (Int i = 0; i < N_PRETENDED_LIMITS; i++)
		if ((UInt)pretended[i].resource == resource)
			return &pretended[i];
	return NULL;
}

UWord limits_soft(Int resource)
{
	return find(resource)->limit.rlim_cur;
}

void limits_start(void)
{
	for (struct pretended *each = pretended; each < pretended + N_PRETENDED_LIMITS; each++) {
		RAW(getrlimit, each->resource, &each->limit);

		struct vki_rlimit roomy = each->limit;
		UWord wanted = each->resource == VKI_RLIMIT_NOFILE ? DESCRIPTOR_ROOM : VKI_RLIM_INFINITY;
		if (each->resource != VKI_RLIMIT_STACK && roomy.rlim_cur < wanted) {
			roomy.rlim_cur = roomy.rlim_max < wanted ? roomy.rlim_max : wanted;
			RAW(setrlimit, each->resource, &roomy);
		}
	}
}

static Int change(struct pretended *own, struct vki_rlimit wanted)
{
	struct vki_rlimit real = { 0 };

	if (wanted.rlim_cur > wanted.rlim_max)
		return -VKI_EINVAL;
	if (wanted.rlim_max > own->limit.rlim_max) {
		/* Only the kernel knows who may. */
		RAW(getrlimit, own->resource, &real);
		if (wanted.rlim_max <= real.rlim_max && VG_(geteuid)() != 0)
			return -VKI_EPERM;
		real.rlim_max = wanted.rlim_max > real.rlim_max ? wanted.rlim_max : real.rlim_max;
		if (RAW(setrlimit, own->resource, &real) < 0)
			return -VKI_EPERM;
	}
	own->limit = wanted;
	return 0;
}

void limits_before_call(UWord resource, Addr new_limit, Addr old_limit)
{
	struct pretended *own = find(resource);
	if (!own)
		return;

	struct vki_rlimit old = own->limit;
	Int r = 0;
	if ((new_limit && !client_can_read(new_limit, sizeof(old))) ||
	    (old_limit && !client_can_write(old_limit, sizeof(old))))
		r = -VKI_EFAULT;
	else if (new_limit)
		r = change(own, *(const struct vki_rlimit *)raw_pointer(new_limit));
	if (old_limit && r == 0)
		*(struct vki_rlimit *)raw_pointer(old_limit) = old;
	descriptors_settle();
	syscalls_answer(r);
}

void limits_adopt(struct vki_rlimit saved[N_PRETENDED_LIMITS])
{
	for (Int i = 0; i < N_PRETENDED_LIMITS; i++)
		RAW(prlimit64, 0, pretended[i].resource, &pretended[i].limit, &saved[i]);
}

void limits_restore(const struct vki_rlimit saved[N_PRETENDED_LIMITS])
{
	for (Int i = 0; i < N_PRETENDED_LIMITS; i++) {
		/* Only root can raise a hard limit again. */
		struct vki_rlimit highest = { pretended[i].limit.rlim_max, pretended[i].limit.rlim_max };
		if (RAW(setrlimit, pretended[i].resource, &saved[i]) < 0)
			RAW(setrlimit, pretended[i].resource, &highest);
	}
}
