/* machine.c: finding the CPU's model and the kernel's release. Every wrapped test pays for this, so it starts
 * no process and, on x86-64, reads no file. */
#include <fcntl.h>
#include <sys/utsname.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "run/job.h"
#include "util/cleanup.h"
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
