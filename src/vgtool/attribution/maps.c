/* SPDX-License-Identifier: GPL-2.0-or-later */
/* maps.c: gives Node and the JVM the options for their maps, and answers their calls to open the files.
 *
 * Node gets a variable, which is taken back before any script can see it or pass it on; an argument would
 * stay in process.execArgv. The JVM gets arguments, since it would announce a variable on standard error. */
#include "vgtool/costs/elf.h"
#include "vgtool/tool.h"

#define NODE_VARIABLE "NODE_OPTIONS="
#define NODE_OPTION "--perf-basic-prof"

/* The first is for a JVM before version 16, which has no maps. */
static const HChar *const java_options[MAPS_MOST_ARGUMENTS] = {
	"-XX:+IgnoreUnrecognizedVMOptions",
	"-XX:+UnlockDiagnosticVMOptions",
	"-XX:+DumpPerfMapAtExit",
};

static enum {
	OTHER_PROGRAM,
	NODE,
	JAVA
} runtime;

static const HChar *own_options; /* the user's, for Node */

/* The entry of the environment that we have changed, and what it held. */
static HChar **changed, *original;

static Bool is_named(const HChar *path, const HChar *name)
{
	const HChar *slash = VG_(strrchr)(path, '/');

	return VG_(strcmp)(slash ? slash + 1 : path, name) == 0;
}

static Bool mentions(Int fd, const HChar *symbol)
{
	struct elf elf;

	if (!elf_open(fd, &elf))
		return False;

	Bool is_there = elf_find_dynamic(&elf, symbol) != NULL;
	elf_close(&elf);
	return is_there;
}

/* With this option a test wants the log that Node writes along with its map, and that we would drop. */
static Bool wants_log(HChar *const *arguments)
{
	for (; *arguments; arguments++)
		if (VG_(strcmp)(*arguments, "--prof") == 0)
			return True;
	return False;
}

void maps_start(Int program_fd, HChar *const *arguments, HChar *const *environment)
{
	static HChar path[VKI_PATH_MAX];
	const struct ledger *ledger = slot_ledger();

	if (!ledger || !*ledger->attribution.folder || files_path_of(program_fd, path) < 0)
		return;
	if (is_named(path, "java") && mentions(program_fd, "JLI_Launch"))
		runtime = JAVA;
	if ((is_named(path, "node") || is_named(path, "nodejs")) && !wants_log(arguments) &&
	    mentions(program_fd, "_ZN4node5StartEiPPc"))
		runtime = NODE;
	for (; *environment && !own_options; environment++)
		own_options = raw_after(*environment, NODE_VARIABLE);
}

UInt maps_add_arguments(const HChar **place)
{
	if (runtime != JAVA)
		return 0;
	VG_(memcpy)(place, java_options, sizeof(java_options));
	return COUNT_OF(java_options);
}

SizeT maps_variable_size(void)
{
	return runtime == NODE ? sizeof(NODE_VARIABLE NODE_OPTION " ") + VG_(strlen)(own_options ?: "") : 0;
}

void maps_set_variable(HChar **environment, HChar *room)
{
	if (runtime != NODE)
		return;
	VG_(sprintf)(room, NODE_VARIABLE NODE_OPTION " %s", own_options ?: "");
	for (changed = environment; *changed && !raw_after(*changed, NODE_VARIABLE);)
		changed++;
	original = *changed;
	if (!original) {
		const UWord *last = VG_(client_auxv);
		while (last[0])
			last += 2;
		VG_(memmove)(changed + 1, changed, (Addr)(last + 2) - (Addr)changed);
		VG_(client_auxv)++;
	}
	*changed = room;
}

static Bool has_ends(const HChar *text, const HChar *start, const HChar *end)
{
	const HChar *rest = raw_after(text, start), *found = rest ? VG_(strstr)(rest, end) : NULL;

	return found && !found[VG_(strlen)(end)];
}

void maps_before_call(UInt number, const UWord *args)
{
	static HChar map[RECORDS_PATH + sizeof("/perf-2147483647.map")];

	if (runtime == OTHER_PROGRAM || number != SYS_openat || !(args[2] & VKI_O_CREAT) ||
	    !client_has_string(args[1]))
		return;

	const HChar *path = raw_pointer(args[1]);
	if (runtime == NODE && has_ends(path, "isolate-0x", "-v8.log")) {
		syscalls_answer(RAW(openat, VKI_AT_FDCWD, "/dev/null", args[2], args[3]));
	} else if (has_ends(path, "/tmp/perf-", ".map")) {
		if (changed)
			*changed = original;
		changed = NULL;
		VG_(sprintf)(map, "%s/perf-%d.map", slot_ledger()->attribution.folder, (Int)RAW(getpid, 0));
		syscalls_answer(RAW(openat, VKI_AT_FDCWD, map, args[2], args[3]));
	}
}
