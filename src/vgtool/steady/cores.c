/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cores.c: shows the program two cores, whatever the machine has. Runtimes size their pools of threads by the
 * affinity mask, by the kernel's lists of CPUs and by a cgroup's quota, so all of those say the same. */
#include "vgtool/steady/held.h"

enum {
	ALL_CORES = (1 << STEADY_N_CORES) - 1,
	TEXT_BYTES = 1 << 20, /* /proc/stat has about 100 for each CPU and 2 for each interrupt */
};

_Static_assert(STEADY_N_CORES == 2, "the lists below name two cores");

static Bool is_own_thread(Int lwp)
{
	return lwp == 0 || RAW(tgkill, VG_(getpid)(), lwp, 0) == 0;
}

static long get_affinity(SizeT size, Addr mask)
{
	if (size == 0 || size % sizeof(UWord))
		return -VKI_EINVAL;
	if (!client_can_write(mask, sizeof(UWord)))
		return -VKI_EFAULT;
	*(UWord *)raw_pointer(mask) = ALL_CORES & ~steady_kept.hidden_cores;
	return sizeof(UWord);
}

/* The kernel is not told, as it may lack these cores. The first thread's mask stands for the process. */
static long set_affinity(Int lwp, SizeT size, Addr mask)
{
	if (size > 0 && !client_can_read(mask, 1))
		return -VKI_EFAULT;

	UInt cores = size > 0 ? *(const UChar *)raw_pointer(mask) & ALL_CORES : 0;
	if (cores && lwp == VG_(getpid)())
		steady_kept.hidden_cores = ALL_CORES & ~cores;
	return cores ? 0 : -VKI_EINVAL;
}

static long get_core(Addr core, Addr node)
{
	if ((core && !client_can_write(core, sizeof(UInt))) ||
	    (node && !client_can_write(node, sizeof(UInt))))
		return -VKI_EFAULT;
	if (core)
		*(UInt *)raw_pointer(core) = __builtin_ctzll(~steady_kept.hidden_cores);
	if (node)
		*(UInt *)raw_pointer(node) = 0;
	return 0;
}

void cores_before_call(ThreadId tid, UInt number, const UWord *args)
{
	if (number == SYS_sched_getaffinity && is_own_thread((Int)args[0]))
		syscalls_answer(get_affinity((UInt)args[1], args[2]));
	if (number == SYS_sched_setaffinity && is_own_thread((Int)args[0]))
		syscalls_answer(set_affinity((Int)args[0] ?: turns.of[tid].lwp, (UInt)args[1], args[2]));
	if (number == SYS_getcpu)
		syscalls_answer(get_core(args[0], args[1]));
}

static void put(Int fd, const HChar *start, const HChar *end)
{
	RAW(write, fd, start, end ? (SizeT)(end - start) : VG_(strlen)(start));
}

static const HChar *after_line(const HChar *text)
{
	const HChar *end = VG_(strchr)(text, '\n');

	return end ? end + 1 : text + VG_(strlen)(text);
}

/* Each core is described as the machine's first is. */
static void write_cpuinfo(Int fd, const HChar *real)
{
	const HChar *gap = VG_(strstr)(real, "\n\n");

	for (Int core = 0; core < STEADY_N_CORES; core++) {
		put(fd, core ? "processor\t: 1\n" : "processor\t: 0\n", NULL);
		put(fd, after_line(real), gap ? gap + 2 : NULL);
	}
}

/* The line of totals is followed by one for each core, for which the machine's first stands again. */
static void write_stat(Int fd, const HChar *real)
{
	const HChar *rest = after_line(real), *times = VG_(strchr)(rest, ' ');

	put(fd, real, rest);
	for (Int core = 0; times && core < STEADY_N_CORES; core++) {
		put(fd, core ? "cpu1" : "cpu0", NULL);
		put(fd, times, after_line(times));
	}
	while (raw_after(rest, "cpu"))
		rest = after_line(rest);
	put(fd, rest, NULL);
}

/* Each has a fixed text, or else a function that makes one from the real file. */
static const struct core_file {
	const HChar *start, *end; /* of its path */
	const HChar *text;
	void (*write)(Int fd, const HChar *real);
} core_files[] = {
	{ "/sys/devices/system/cpu/", "/cpu/online", "0-1\n" },
	{ "/sys/devices/system/cpu/", "/cpu/possible", "0-1\n" },
	{ "/sys/devices/system/cpu/", "/cpu/present", "0-1\n" },
	{ "/sys/fs/cgroup/", "/cpu.max", "max 100000\n" },
	{ "/sys/fs/cgroup/", "/cpu.cfs_quota_us", "-1\n" },
	{ "/proc/cpuinfo", "/proc/cpuinfo", NULL, write_cpuinfo },
	{ "/proc/stat", "/proc/stat", NULL, write_stat },
};

static void rewrite(const struct core_file *file, Int real_fd, Int fd)
{
	HChar *real = VG_(malloc)("perfward.cores", TEXT_BYTES);
	SizeT size = 0;

	for (long n; (n = RAW(read, real_fd, real + size, TEXT_BYTES - 1 - size)) > 0;)
		size += n;
	real[size] = '\0';
	file->write(fd, real);
	VG_(free)(real);
}

static void replace(const struct core_file *file, Int fd, UWord flags)
{
	Int stand_in = RAW(memfd_create, "cores");

	if (stand_in < 0)
		return;
	if (file->text)
		put(stand_in, file->text, NULL);
	else
		rewrite(file, fd, stand_in);
	RAW(lseek, stand_in, 0, VKI_SEEK_SET);
	RAW(dup3, stand_in, fd, flags & OPEN_CLOSE_ON_EXEC);
	RAW(close, stand_in);
}

void cores_note_opened(Int fd, UWord flags)
{
	HChar path[VKI_PATH_MAX];
	long length = (flags & VKI_O_ACCMODE) == VKI_O_RDONLY ? files_path_of(fd, path) : 0;

	if (length <= 0)
		return;
	path[length] = '\0';
	for (const struct core_file *file = core_files; file < core_files + COUNT_OF(core_files); file++) {
		long end_at = length - (long)VG_(strlen)(file->end);
		if (raw_after(path, file->start) && end_at >= 0 && raw_after(path + end_at, file->end))
			replace(file, fd, flags);
	}
}
