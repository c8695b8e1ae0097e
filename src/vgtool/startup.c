/* SPDX-License-Identifier: GPL-2.0-or-later */
/* startup.c: starts the program exactly as the kernel would have. Left alone, Valgrind would replace argv[0],
 * add to the environment, preload a library, read options from three places and write to TMPDIR. */
#include "vgtool/tool.h"

enum {
	AUXV_EXECFN = 31,
	OPTION_BYTES = 40,
	DISGUISE = '?',
	STRINGS_ROUND_BYTES = 32 << 10,
};

static const HChar *const fixed_options[] = {
	"--tool=perfward",
	"--command-line-only=yes",
	"-q",
	"--vgdb=no",
	"--fair-sched=yes",
	"--sigill-diagnostics=no",
	"--run-libc-freeres=no",
	"--run-cxx-freeres=no",
	"--sanity-level=0",
	"--sim-hints=fallback-llsc", /* on arm64, a store between two exclusive accesses can make them fail */
};

/* Valgrind edits or drops these. They pass through it with another first letter. */
static const HChar *const touchy_variables[] = { "LD_PRELOAD=", "VALGRIND_LAUNCHER=" };

static const HChar memory_file[] = "(in memory)";

const HChar *startup_path = "";
static HChar **kernel_environment;
static HChar *first_letters;
static Int program_fd;

static Int number(const HChar *text)
{
	return (Int)VG_(strtoll10)(text, NULL);
}

static void disguise_environment(void)
{
	SizeT n = 0;

	kernel_environment = VG_(client_envp);
	while (kernel_environment[n])
		n++;
	first_letters = VG_(malloc)("perfward.environment", n + 1);

	for (SizeT i = 0; i < n; i++) {
		first_letters[i] = kernel_environment[i][0];
		for (UInt k = 0; k < COUNT_OF(touchy_variables); k++)
			if (raw_after(kernel_environment[i], touchy_variables[k]))
				kernel_environment[i][0] = DISGUISE;
	}
}

/* The LD_PRELOAD that Valgrind appended goes, and its room holds the path that AT_EXECFN points to. */
static void restore_environment(void)
{
	HChar **environment = VG_(client_envp);
	SizeT n = 0;

	for (; kernel_environment[n]; n++)
		environment[n][0] = kernel_environment[n][0] = first_letters[n];

	HChar *spare = environment[n];
	tl_assert(spare && !environment[n + 1] && VG_(strlen)(spare) > VG_(strlen)(startup_path));
	VG_(strcpy)(spare, startup_path);

	UWord *entry = VG_(client_auxv);
	for (; entry[0]; entry += 2)
		if (entry[0] == AUXV_EXECFN)
			entry[1] = (UWord)spare;
	VG_(memmove)(&environment[n], &environment[n + 1], (Addr)(entry + 2) - (Addr)&environment[n + 1]);
	VG_(client_auxv)--;
	maps_set_variable(environment, spare + VG_(strlen)(spare) + 1);
}

static SizeT bytes_on_stack(HChar *const *strings)
{
	SizeT size = 0;

	for (; *strings; strings++)
		size += sizeof(*strings) + VG_(strlen)(*strings) + 1;
	return size;
}

/*
 * Valgrind puts this text into the LD_PRELOAD that it appends, which must have room for the program's path
 * and for a variable of maps.c.
 * In a steady run it also fills the strings up to a round size. The stack then starts at the same address in
 * whichever folder a test runs, and programs such as Lua take a seed from that.
 */
static const HChar *make_filler(HChar *const *arguments)
{
	SizeT size = VG_(strlen)(startup_path) + maps_variable_size();

	if (steady_parts & STEADY_VARIABLES) {
		/* Valgrind makes room for the program's name twice. */
		SizeT others = VG_(strlen)(*arguments) + bytes_on_stack(arguments) +
			       bytes_on_stack(kernel_environment);
		size = VG_ROUNDUP(others + size, STRINGS_ROUND_BYTES) - others;
	}

	HChar *filler = VG_(calloc)("perfward.filler", size + 1, 1);
	return VG_(memset)(filler, '/', size);
}

void __real_vgPlain_split_up_argv(Int argc, const HChar **argv);
void __wrap_vgPlain_split_up_argv(Int argc, HChar **argv);
void __wrap_vgPlain_split_up_argv(Int argc, HChar **argv)
{
	static HChar threads_option[OPTION_BYTES], stack_option[OPTION_BYTES];

	if (argc <= HANDOFF_ARGV) {
		VG_(printf)("This program is a part of perfward: use 'perfward run --counter exact'.\n");
		VG_(exit)(1);
	}
	startup_path = argv[HANDOFF_PATH];
	program_fd = number(argv[HANDOFF_PROGRAM_FD]);
	quiet_capture_log();
	slot_attach(number(argv[HANDOFF_LEDGER_FD]), number(argv[HANDOFF_SLOT]));
	steady_read_request();
	maps_start(program_fd, argv + HANDOFF_ARGV, VG_(client_envp));
	disguise_environment();
	limits_start();
	exec_record_inherited();

	const HChar **words = VG_(malloc)(
		"perfward.argv", (argc + COUNT_OF(fixed_options) + MAPS_MOST_ARGUMENTS) * sizeof(*words));
	Int n = 0;

	words[n++] = argv[0];
	for (UInt i = 0; i < COUNT_OF(fixed_options); i++)
		words[n++] = fixed_options[i];
	VG_(sprintf)(threads_option, "--max-threads=%d", MAX_THREADS);
	VG_(sprintf)(stack_option, "--main-stacksize=%lu", MEMORY_LARGEST_STACK);
	words[n++] = threads_option;
	words[n++] = stack_option;
	words[n++] = "--";
	words[n++] = argv[HANDOFF_ARGV];
	n += (Int)maps_add_arguments(words + n);
	for (Int i = HANDOFF_ARGV + 1; i < argc; i++)
		words[n++] = argv[i];
	VG_(libdir) = make_filler(argv + HANDOFF_ARGV);
	__real_vgPlain_split_up_argv(n, words);
}

/* Valgrind takes argv[0] for the program's name. The file is the one that the handoff opened. */
const HChar *__wrap_vgPlain_find_executable(const HChar *name);
const HChar *__wrap_vgPlain_find_executable(const HChar *name)
{
	static HChar path[32];

	(void)name;
	VG_(sprintf)(path, "/proc/self/fd/%d", program_fd);
	return path;
}

/* The environment is the program's, and says nothing to us. Valgrind only insists on having a launcher. */
HChar *__wrap_vgPlain_getenv(const HChar *name);
HChar *__wrap_vgPlain_getenv(const HChar *name)
{
	static HChar launcher[] = "/proc/self/exe";

	return VG_(strcmp)(name, "VALGRIND_LAUNCHER") == 0 ? launcher : NULL;
}

/* Valgrind's stand-ins for /proc/self/cmdline and /proc/self/auxv. */
Int __wrap_vgPlain_mkstemp(const HChar *part, HChar *ret_name);
Int __wrap_vgPlain_mkstemp(const HChar *part, HChar *ret_name)
{
	Int fd = RAW(memfd_create, part);

	VG_(strcpy)(ret_name, memory_file);
	return fd < 0 ? -1 : VG_(safe_fd)(fd);
}

Int __real_vgPlain_unlink(const HChar *name);
Int __wrap_vgPlain_unlink(const HChar *name);
Int __wrap_vgPlain_unlink(const HChar *name)
{
	return VG_(strcmp)(name, memory_file) == 0 ? 0 : __real_vgPlain_unlink(name);
}

/* Debug information would only serve messages, and reading it is most of Valgrind's start-up. */
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own, Int fd);
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own, Int fd)
{
	(void)address, (void)allow_own, (void)fd;
	return 0;
}

void startup_finish(void)
{
	const HChar *slash = VG_(strrchr)(startup_path, '/');

	RAW(prctl, VKI_PR_SET_NAME, slash ? slash + 1 : startup_path);
	files_note_program(startup_path, program_fd);
	RAW(close, program_fd);
	slot_handoff.ledger_fd = VG_(safe_fd)(slot_handoff.ledger_fd);
	restore_environment();
	descriptors_settle();
}
