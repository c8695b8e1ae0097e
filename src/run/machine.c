#include "run/machine.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "process/spawn.h"
#include "store/store.h"
#include "util/cpuinfo.h"
#include "util/text.h"

#ifdef __x86_64__
/* Opening /proc/cpuinfo can sleep for 10 ms on x86, to sample the clock rate. Its model name is this. */
static const char *own_cpu_model(struct arena *arena)
{
	const unsigned first_leaf = 0x80000002;
	unsigned words[3][4];

	for (unsigned i = 0; i < LENGTH(words); i++)
		__cpuid(first_leaf + i, words[i][0], words[i][1], words[i][2], words[i][3]);
	char *model = arena_strndup(arena, (const char *)words, sizeof(words));
	return text_trim(model);
}
#else
static const char *own_cpu_model(struct arena *arena)
{
	char start[4096] = "";
	AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 ? cpuinfo_model(start, arena) : NULL;
}
#endif

void machine_describe(struct machine *machine, struct arena *arena)
{
	struct utsname system;

	machine->cpu = own_cpu_model(arena);
	machine->kernel = uname(&system) == 0 ? arena_strdup(arena, system.release) : NULL;
}

static const char *ask_version(const char *path, struct arena *arena)
{
	AUTO_CAPTURE struct capture capture = { 0 };
	const struct spawn spawn = { .argv = WORDS(path, "--version"),
				     .env = WORDS("PERF_CONFIG=/dev/null") };
	struct diag ignored;

	if (capture_run(&capture, &spawn, &ignored) < 0)
		return NULL;
	const char *number = text_after_prefix(capture.out, "perf version ");
	return number ? arena_printf(arena, "perf %.*s", (int)strcspn(number, "\n"), number) : "perf";
}

const char *machine_perf_version(const char *perf, struct store *store, struct arena *arena)
{
	AUTO_FREE char *path = NULL;
	struct utsname system;
	struct stat status;
	struct diag ignored;
	const char *version = NULL;

	if (spawn_find(perf ?: "perf", &path) < 0 || stat(path, &status) < 0 || uname(&system) < 0)
		return NULL;
	/* Ubuntu's perf is a script that picks a program by the kernel's release. */
	const char *key = arena_printf(arena, "version of %s, %lld bytes of %lld, on %s", path,
				       (long long)status.st_size, (long long)status.st_mtime, system.release);
	if (!key || store_get(store, key, arena, &version, &ignored) != 0)
		return version;

	version = ask_version(path, arena);
	store_set(store, key, version, &ignored);
	return version;
}
