/* SPDX-License-Identifier: GPL-2.0-or-later */
/* descriptors.c: hides Valgrind's own descriptors. Valgrind keeps them just above the soft limit, shows them
 * in /proc/self/fd, and then allows no change of the hard limit and no raise of the soft one. Here the
 * program gets its limits and its listing back. */
#include "vgtool/tool.h"

/* How far a program can raise its soft limit in effect. The kernel's table grows with it, at each fork. */
enum {
	ROOM = 16384
};

static struct vki_rlimit program_limit;

struct vki_rlimit descriptors_limit(void)
{
	return program_limit;
}

void descriptors_make_room(void)
{
	RAW(getrlimit, VKI_RLIMIT_NOFILE, &program_limit);

	struct vki_rlimit roomy = program_limit;
	if (roomy.rlim_cur < ROOM)
		roomy.rlim_cur = roomy.rlim_max < ROOM ? roomy.rlim_max : ROOM;
	RAW(setrlimit, VKI_RLIMIT_NOFILE, &roomy);
}

void descriptors_settle(void)
{
	UWord ceiling = VG_(fd_hard_limit);

	VG_(fd_soft_limit) = (Int)(program_limit.rlim_cur < ceiling ? program_limit.rlim_cur : ceiling);
}

static Int change_limit(struct vki_rlimit wanted)
{
	struct vki_rlimit real = { 0 };

	if (wanted.rlim_cur > wanted.rlim_max)
		return -VKI_EINVAL;
	if (wanted.rlim_max > program_limit.rlim_max) {
		/* Only the kernel knows who may. */
		RAW(getrlimit, VKI_RLIMIT_NOFILE, &real);
		if (wanted.rlim_max <= real.rlim_max && VG_(geteuid)() != 0)
			return -VKI_EPERM;
		real.rlim_max = wanted.rlim_max > real.rlim_max ? wanted.rlim_max : real.rlim_max;
		if (RAW(setrlimit, VKI_RLIMIT_NOFILE, &real) < 0)
			return -VKI_EPERM;
	}
	program_limit = wanted;
	return 0;
}

void descriptors_limit_call(ThreadId tid, Addr new_limit, Addr old_limit)
{
	struct vki_rlimit old = program_limit;
	Int r = 0;

	if ((new_limit && !client_can_read(new_limit, sizeof(old))) ||
	    (old_limit && !VG_(am_is_valid_for_client)(old_limit, sizeof(old), VKI_PROT_WRITE)))
		return;
	if (new_limit)
		r = change_limit(*(const struct vki_rlimit *)raw_pointer(new_limit));
	if (old_limit && r == 0)
		*(struct vki_rlimit *)raw_pointer(old_limit) = old;
	descriptors_settle();
	guest_set(tid, GUEST(RAX), r);
}

static Bool lists_descriptors(Int directory)
{
	HChar link[32];
	HChar path[64] = "";

	VG_(sprintf)(link, "/proc/self/fd/%d", directory);
	RAW(readlink, link, path, sizeof(path) - 1);
	return raw_after(path, "/proc/") && VG_(strstr)(path, "/fd");
}

void descriptors_hide(Int directory, Addr entries, SizeT size)
{
	/* The listing is sorted, so ours are the last: the answer is cut before the first of them. */
	for (SizeT offset = 0; offset < size;) {
		const struct vki_dirent64 *entry = raw_pointer(entries + offset);

		if (VG_(isdigit)(entry->d_name[0]) &&
		    VG_(strtoll10)(entry->d_name, NULL) >= VG_(fd_hard_limit)) {
			if (lists_descriptors(directory))
				guest_set(VG_(get_running_tid)(), GUEST(RAX), offset);
			return;
		}
		offset += entry->d_reclen;
	}
}
