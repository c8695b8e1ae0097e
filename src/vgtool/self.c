/* SPDX-License-Identifier: GPL-2.0-or-later */
/* self.c: answers the program when it asks the kernel which program it is. The kernel has started the tool,
 * and Valgrind covers that up for only a few spellings of a few calls. */
#include "vgtool/tool.h"

enum {
	GET_AUXV = 0x41555856,
	FLAG_NOFOLLOW = 0x100,
	DESCRIPTOR_PATH_BYTES = 32,
};

/* Whether the folder is /proc/PID or /proc/PID/task/TID of this process, however it is spelt. */
static Bool is_own_folder(Int folder, const HChar *path)
{
	HChar own[DESCRIPTOR_PATH_BYTES], found[VKI_PATH_MAX] = "";
	Int fd = RAW(openat, folder, *path ? path : ".", OPEN_PATH | OPEN_CLOSE_ON_EXEC);

	if (fd < 0)
		return False;
	files_path_of(fd, found);
	RAW(close, fd);
	VG_(sprintf)(own, "/proc/%d", VG_(getpid)());

	const HChar *rest = raw_after(found, own);
	return rest && (!*rest || raw_after(rest, "/task/"));
}

const HChar *self_resolve(Int folder, const HChar *path)
{
	static HChar program[DESCRIPTOR_PATH_BYTES];
	HChar parent[VKI_PATH_MAX];
	const HChar *slash = VG_(strrchr)(path, '/');
	const HChar *name = slash ? slash + 1 : path;

	if (VG_(strcmp)(name, "exe") != 0 || name - path >= VKI_PATH_MAX)
		return path;
	raw_copy(parent, name - path + 1, path);
	if (!is_own_folder(folder, parent))
		return path;
	VG_(sprintf)(program, "/proc/self/fd/%d", VG_(cl_exec_fd));
	return program;
}

/* The kernel has filled the buffer from the tool's own auxiliary vector, and told how large one can be. */
void self_correct_prctl(const UWord *args, UWord result)
{
	const UWord *end = VG_(client_auxv);

	if ((Int)args[0] != GET_AUXV)
		return;
	while (*end)
		end += 2;

	SizeT size = args[2] < result ? args[2] : result, used = (Addr)end - (Addr)VG_(client_auxv);
	VG_(memset)(raw_pointer(args[1]), 0, size);
	VG_(memcpy)(raw_pointer(args[1]), VG_(client_auxv), used < size ? used : size);
}

/* The calls that take a path, and which of their arguments hold what; -1 for none. */
static const struct path_call {
	UInt number;
	Int folder, path, flags;
} path_calls[] = {
	{ SYS_readlinkat, 0, 1, -1 }, { SYS_openat, 0, 1, -1 }, { SYS_newfstatat, 0, 1, 3 },
	{ SYS_statx, 0, 1, 2 },
#ifdef SYS_open
	{ SYS_readlink, -1, 0, -1 },  { SYS_open, -1, 0, -1 },  { SYS_stat, -1, 0, -1 },
#endif
};

void self_before_call(UInt number, const UWord *args)
{
	for (const struct path_call *call = path_calls; call < path_calls + COUNT_OF(path_calls); call++) {
		if (call->number != number || !client_has_string(args[call->path]) ||
		    (call->flags >= 0 && args[call->flags] & FLAG_NOFOLLOW))
			continue;

		Int folder = call->folder < 0 ? VKI_AT_FDCWD : (Int)args[call->folder];
		UWord own[] = { args[0], args[1], args[2], args[3], args[4] };
		own[call->path] = (UWord)self_resolve(folder, raw_pointer(args[call->path]));
		if (own[call->path] != args[call->path])
			syscalls_answer(RAW_PADDED(number, own[0], own[1], own[2], own[3], own[4], 0, 0));
	}
}
