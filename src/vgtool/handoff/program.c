/* SPDX-License-Identifier: MIT */
/* program.c: follows "#!" lines as the kernel does, and then inspects the ELF file for what Valgrind cannot
 * run: privileges, another CPU, a sanitizer, or a segment over Valgrind's own address. */
#include "vgtool/handoff/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vgtool/handoff/raw.h"

#ifndef SYS_newfstatat
#define SYS_newfstatat SYS_fstatat64
#endif

enum {
#ifdef __aarch64__
	OWN_MACHINE = EM_AARCH64,
#else
	OWN_MACHINE = EM_X86_64,
#endif
	VALGRIND_LOAD_ADDRESS = 0x58000000,
	MAX_SEGMENTS = 64,
	MAX_DYNAMIC = 256,
	CHUNK = 16384,
	LONGEST_SIGN = 16,
};

/* Runtimes that reserve terabytes of shadow memory or trace their own process. */
static const char *const sanitizer_words[] = {
	"__asan_init",  "__tsan_init",  "__msan_init",  "__lsan_init",
	"ASAN_OPTIONS", "TSAN_OPTIONS", "LSAN_OPTIONS",
};
static const char *const sanitizer_libraries[] = { "libasan.so", "libtsan.so", "liblsan.so",
						   "libclang_rt.asan" };

struct elf {
	int fd;
	Elf64_Phdr segments[MAX_SEGMENTS];
	int n_segments;
};

static int check_executable(const char *path, struct stat *status)
{
	long r = RAW(newfstatat, AT_FDCWD, path, status);
	if (r < 0)
		return r;
	if (!S_ISREG(status->st_mode))
		return -EACCES;
	/* Root passes faccessat() where a mode bit is missing for it alone; execve() does the same. */
	r = RAW(faccessat, AT_FDCWD, path, X_OK);
	return r == -EACCES && RAW(getuid, 0) != RAW(geteuid, 0) ? 0 : r;
}

static bool names_sanitizer_library(const char *text)
{
	for (size_t i = 0; i < sizeof(sanitizer_libraries) / sizeof(*sanitizer_libraries); i++)
		if (raw_after(text, sanitizer_libraries[i]))
			return true;
	return false;
}

static bool names_sanitizer(const char *name)
{
	for (size_t i = 0; i < sizeof(sanitizer_words) / sizeof(*sanitizer_words); i++) {
		const char *rest = raw_after(name, sanitizer_words[i]);
		if (rest && !*rest)
			return true;
	}
	return names_sanitizer_library(name);
}

static bool preloads_sanitizer(char *const envp[])
{
	for (; envp && *envp; envp++)
		for (const char *list = raw_after(*envp, "LD_PRELOAD="); list && *list; list++)
			if (names_sanitizer_library(list))
				return true;
	return false;
}

static bool strings_name_sanitizer(int fd, uint64_t offset, uint64_t size)
{
	char chunk[CHUNK + LONGEST_SIGN + 2];

	for (uint64_t done = 0; done < size; done += CHUNK) {
		uint64_t wanted = size - done < sizeof(chunk) - 1 ? size - done : sizeof(chunk) - 1;
		long length = RAW(pread64, fd, chunk, wanted, offset + done);
		if (length <= 0)
			return false;
		chunk[length] = '\0';
		for (long i = 0; i < length - 1 && i < CHUNK; i++)
			if (!chunk[i] && names_sanitizer(chunk + i + 1))
				return true;
	}
	return false;
}

static bool constants_name_sanitizer(const struct elf *elf)
{
	for (int i = 0; i < elf->n_segments; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];
		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
		    strings_name_sanitizer(elf->fd, segment->p_offset, segment->p_filesz))
			return true;
	}
	return false;
}

/* The dynamic string table names a sanitizer's runtime if that is shared, or if clang linked it in. gcc's
 * -static-libasan shows only in its constants, but has a pre-initialiser, which few other programs have. */
static bool is_sanitized(const struct elf *elf, const Elf64_Phdr *dynamic)
{
	Elf64_Dyn entries[MAX_DYNAMIC] = { 0 };
	uint64_t address = 0;
	uint64_t size = 0;

	RAW(pread64, elf->fd, entries, sizeof(entries), dynamic->p_offset);
	for (int i = 0; i < MAX_DYNAMIC && entries[i].d_tag != DT_NULL; i++) {
		if (entries[i].d_tag == DT_STRTAB)
			address = entries[i].d_un.d_ptr;
		if (entries[i].d_tag == DT_STRSZ)
			size = entries[i].d_un.d_val;
		if (entries[i].d_tag == DT_PREINIT_ARRAY && constants_name_sanitizer(elf))
			return true;
	}
	for (int i = 0; i < elf->n_segments; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return strings_name_sanitizer(elf->fd, segment->p_offset + address - segment->p_vaddr,
						      size);
	}
	return false;
}

static bool has_loader(const struct elf *elf, const Elf64_Phdr *interpreter)
{
	char path[PATH_MAX] = "";
	struct stat status = { 0 };

	RAW(pread64, elf->fd, path, sizeof(path) - 1, interpreter->p_offset);
	return check_executable(path, &status) == 0;
}

/* Whatever is odd counts as foreign: it is then left to the kernel, which gives the right error. */
static enum count_gap inspect_elf(int fd, uint64_t file_size)
{
	Elf64_Ehdr header = { 0 };
	struct elf elf = { .fd = fd };

	RAW(pread64, fd, &header, sizeof(header), 0);
	if (!raw_after((const char *)header.e_ident, ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_machine != OWN_MACHINE || (header.e_type != ET_EXEC && header.e_type != ET_DYN) ||
	    header.e_phnum == 0 || header.e_phnum > MAX_SEGMENTS)
		return GAP_FOREIGN;

	long size = header.e_phnum * (long)sizeof(Elf64_Phdr);
	if (RAW(pread64, fd, elf.segments, size, header.e_phoff) != size)
		return GAP_FOREIGN;
	elf.n_segments = header.e_phnum;

	for (int i = 0; i < elf.n_segments; i++) {
		const Elf64_Phdr *segment = &elf.segments[i];
		if (segment->p_type == PT_LOAD && segment->p_filesz &&
		    segment->p_offset + segment->p_filesz > file_size)
			return GAP_FOREIGN;
		if (segment->p_type == PT_LOAD && VALGRIND_LOAD_ADDRESS - segment->p_vaddr < segment->p_memsz)
			return GAP_VALGRIND;
		if (segment->p_type == PT_INTERP && !has_loader(&elf, segment))
			return GAP_FOREIGN;
		if (segment->p_type == PT_DYNAMIC && is_sanitized(&elf, segment))
			return GAP_SANITIZED;
	}
	return GAP_NONE;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Splits what follows "#!" into an interpreter and at most one argument, as the kernel does. */
static int add_interpreter(struct program *program, char *line)
{
	char *end = line;
	while (*end && *end != '\n')
		end++;
	while (end > line && is_blank(end[-1]))
		end--;
	*end = '\0';

	while (is_blank(*line))
		line++;
	if (!*line)
		return -ENOEXEC;

	char *argument = line;
	while (*argument && !is_blank(*argument))
		argument++;
	while (is_blank(*argument))
		*argument++ = '\0';

	if (*argument)
		program->words[program->n_words++] = argument;
	program->words[program->n_words++] = line;
	return 0;
}

static enum count_gap inspect_binary(int fd, const struct stat *status, char *const envp[])
{
	if (status->st_mode & (S_ISUID | S_ISGID) || RAW(fgetxattr, fd, "security.capability") > 0)
		return GAP_PRIVILEGED;
	return preloads_sanitizer(envp) ? GAP_SANITIZED : inspect_elf(fd, status->st_size);
}

int program_open(const char *path, char *const envp[], struct program *ret)
{
	*ret = (struct program){ .fd = -1 };

	for (int depth = 0; depth <= PROGRAM_SCRIPT_DEPTH; depth++) {
		struct stat status = { 0 };
		int r = check_executable(path, &status);
		if (r < 0)
			return r;

		int fd = RAW(openat, AT_FDCWD, path, O_RDONLY);
		if (fd < 0) {
			ret->gap = fd == -EACCES ? GAP_UNREADABLE : GAP_CONFINED;
			return 0;
		}

		char *line = ret->lines[depth];
		RAW(pread64, fd, line, PROGRAM_SCRIPT_LINE - 1, 0);
		if (!raw_after(line, "#!")) {
			ret->gap = inspect_binary(fd, &status, envp);
			if (ret->gap == GAP_NONE)
				ret->fd = fd;
			else
				RAW(close, fd);
			return 0;
		}

		RAW(close, fd);
		if (depth == 0)
			ret->words[ret->n_words++] = path;
		r = add_interpreter(ret, line + 2);
		if (r < 0)
			return r;
		path = ret->words[ret->n_words - 1];
	}
	return -ELOOP;
}
