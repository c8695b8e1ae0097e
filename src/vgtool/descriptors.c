/* SPDX-License-Identifier: GPL-2.0-or-later */
/* descriptors.c: hides Valgrind's own descriptors. Valgrind keeps them just above the real soft limit, which
 * limits.c has raised, and shows them in /proc/self/fd. Here the program gets its own limit and listing. */
#include "vgtool/tool.h"

void descriptors_settle(void)
{
	UWord limit = limits_soft(VKI_RLIMIT_NOFILE), ceiling = VG_(fd_hard_limit);

	VG_(fd_soft_limit) = (Int)(limit < ceiling ? limit : ceiling);
}

/* Valgrind refuses only the calls that could harm its descriptors, and not those that find them open. */
void descriptors_before_call(UInt number, const UWord *args)
{
	static const UInt probing_calls[] = { SYS_fstat, SYS_newfstatat, SYS_statx, SYS_fstatfs,
					      SYS_fcntl, SYS_ioctl,      SYS_lseek, SYS_dup };

	for (UInt i = 0; i < COUNT_OF(probing_calls); i++)
		if (number == probing_calls[i] && (Int)args[0] >= VG_(fd_hard_limit))
			syscalls_answer(-VKI_EBADF);
}

static Bool lists_descriptors(Int directory)
{
	HChar path[VKI_PATH_MAX] = "";

	files_path_of(directory, path);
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
				guest_set(VG_(get_running_tid)(), GUEST_RESULT, offset);
			return;
		}
		offset += entry->d_reclen;
	}
}
