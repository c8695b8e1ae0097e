/* SPDX-License-Identifier: GPL-2.0-or-later */
/* files.c: lists in the ledger the files that the command runs, reads or looks for and finds. perfward learns
 * from them which libraries, interpreters and untracked inputs a count depends on. */
#include "vgtool/tool.h"

#define HASH_START 0xcbf29ce484222325ULL
#define HASH_PRIME 0x100000001b3ULL

enum {
	MOST_PROBES = 64
};

/* Returns whether no process of the command has listed the entry before, and the set has room for it. */
static Bool is_new(struct ledger_files *files, const HChar *entry)
{
	uint64_t hash = HASH_START;
	for (; *entry; entry++)
		hash = (hash ^ (UChar)*entry) * HASH_PRIME;

	for (UInt probe = 0; probe < MOST_PROBES; probe++) {
		uint64_t *place = &files->hashes[((hash >> 32) + probe) % LEDGER_FILES], seen = 0;
		if (__atomic_compare_exchange_n(place, &seen, hash, False, __ATOMIC_SEQ_CST,
						__ATOMIC_SEQ_CST))
			return True;
		if (seen == hash)
			return False;
	}
	return False;
}

long files_path_of(Int fd, HChar path[VKI_PATH_MAX])
{
	HChar link[sizeof("/proc/self/fd/-2147483648")];
	if (fd == VKI_AT_FDCWD)
		return RAW(getcwd, path, VKI_PATH_MAX) - 1;
	VG_(sprintf)(link, "/proc/self/fd/%d", fd);
	return RAW(readlinkat, VKI_AT_FDCWD, link, path, VKI_PATH_MAX - 1);
}

/* An empty path stands for the descriptor itself. */
static void list_file(enum file_use use, Int folder, const HChar *path)
{
	static HChar entry[2 * VKI_PATH_MAX + 2];
	struct ledger *ledger = slot_ledger();
	long length = *path == '/' ? 0 : files_path_of(folder, entry + 1);
	if (!ledger || length < 0)
		return;

	entry[0] = (HChar)use;
	if (*path && *path != '/')
		entry[++length] = '/';
	raw_copy(entry + 1 + length, VKI_PATH_MAX, path);
	if (raw_after(entry + 1, "/proc/") || raw_after(entry + 1, "/sys/") ||
	    raw_after(entry + 1, "/dev/") || !is_new(&ledger->files, entry))
		return;

	/* Only now can this be told, since a test may well rewrite a cache that it has read. */
	struct vki_stat status = { 0 };
	RAW(newfstatat, VKI_AT_FDCWD, entry + 1, &status, 0);
	if (!VKI_S_ISREG(status.st_mode))
		return;
	if (use != FILE_RUN &&
	    (int64_t)(status.st_ctime * NS_PER_SECOND + status.st_ctime_nsec) >= ledger->files.started_ns)
		entry[0] = FILE_FRESH;

	uint32_t size = VG_(strlen)(entry) + 1;
	uint32_t start = __atomic_fetch_add(&ledger->files.size, size, __ATOMIC_SEQ_CST);
	if (start < LEDGER_FILE_BYTES && size < LEDGER_FILE_BYTES - start)
		VG_(memcpy)(ledger->files.entries + start, entry, size);
}

void files_note_program(const HChar *path, Int fd)
{
	list_file(FILE_RUN, VKI_AT_FDCWD, path);
	list_file(FILE_RUN, fd, "");
}

static void list_named(enum file_use use, UWord folder, UWord path)
{
	if (path && *(const HChar *)raw_pointer(path))
		list_file(use, (Int)folder, raw_pointer(path));
}

static void list_opened(UWord folder, UWord path, UWord flags)
{
	if ((flags & VKI_O_ACCMODE) != VKI_O_WRONLY && !(flags & VKI_O_TRUNC))
		list_named(FILE_READ, folder, path);
}

void files_note_call(UInt number, const UWord *args)
{
	switch (number) {
#ifdef SYS_open
	case SYS_open:
		list_opened(VKI_AT_FDCWD, args[0], args[1]);
		break;
	case SYS_stat:
	case SYS_lstat:
	case SYS_access:
		list_named(FILE_FOUND, VKI_AT_FDCWD, args[0]);
		break;
#endif
	case SYS_openat:
		list_opened(args[0], args[1], args[2]);
		break;
	case SYS_newfstatat:
	case SYS_statx:
	case SYS_faccessat:
	case SYS_faccessat2:
		list_named(FILE_FOUND, args[0], args[1]);
		break;
	default:
		break;
	}
}
