/* mappings.c: a dummy software event counts nothing, but gets a record for each executable mapping. Its ring
 * is read once, at the end, so it never wraps around, and the command is never interrupted for it. */
#include "counter/mappings.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "util/cleanup.h"
#include "util/text.h"

enum {
	RING_BYTES = 64 << 10
};

struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t address, length, offset;
	char path[];
};

/* The first page tells how full the rest is. */
static size_t ring_size(void)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	return page + (page > RING_BYTES ? page : RING_BYTES);
}

void mappings_attach(struct mappings *mappings, pid_t child)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.mmap = 1,
		.inherit = 1,
		.disabled = 1,
		.enable_on_exec = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	cpu_set_t cpus;
	if (sched_getaffinity(child, sizeof(cpus), &cpus) < 0)
		return;

	for (int cpu = 0, left = CPU_COUNT(&cpus); left > 0; cpu++) {
		if (!CPU_ISSET(cpu, &cpus))
			continue;
		left--;
		/* The mapping keeps the event alive. Being writable, it keeps old records from being
		 * overwritten. */
		AUTO_CLOSE int fd =
			(int)syscall(SYS_perf_event_open, &attr, child, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		void *ring = fd < 0 ? MAP_FAILED
				    : mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (ring == MAP_FAILED)
			return;
		ARRAY_PUSH(&mappings->rings, ring);
	}
}

void mappings_list(const struct mappings *mappings, struct keyset *files)
{
	ARRAY_FOREACH(ring, &mappings->rings) {
		const struct perf_event_mmap_page *control = *ring;
		const char *at = (const char *)*ring + control->data_offset;
		const char *end = at + __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);

		for (const struct mapping_record *record; at < end; at += record->header.size) {
			record = (const void *)at;
			if (record->header.type != PERF_RECORD_MMAP || record->path[0] != '/' ||
			    record->path[1] == '/')
				continue;
			AUTO_FREE char *entry = text_printf("%c%s", FILE_RUN, record->path);
			keyset_add(files, entry, NULL);
		}
	}
}

void mappings_close(struct mappings *mappings)
{
	ARRAY_FOREACH(ring, &mappings->rings)
		munmap(*ring, ring_size());
	array_free(&mappings->rings);
}
