/* encoding.c: encodes generic, cache, software and raw events bit for bit as perf does, and scales their
 * counts in the same way. That is why the native and perf counters can share a series. */
#include "counter/encoding.h"

#include <glob.h>
#include <libgen.h>
#include <math.h>
#include <string.h>
#include <sys/syscall.h>

#include "model/unit.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	PMU_TYPE_SHIFT = 32,
	CACHE_OP_SHIFT = 8,
	CACHE_RESULT_SHIFT = 16,
	MAX_PRECISION = 3,
	RAW_MAX_DIGITS = 16
};

static const struct {
	const char *name;
	const char *alias;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	{ "cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
	{ "cgroup-switches", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES },
};

enum {
	LOAD = 1 << PERF_COUNT_HW_CACHE_OP_READ,
	STORE = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
	PREFETCH = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
};

static const struct {
	const char *prefix;
	unsigned operations; /* that perf accepts for it */
} caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache-", LOAD | STORE | PREFETCH },
	[PERF_COUNT_HW_CACHE_L1I] = { "L1-icache-", LOAD | PREFETCH },
	[PERF_COUNT_HW_CACHE_LL] = { "LLC-", LOAD | STORE | PREFETCH },
	[PERF_COUNT_HW_CACHE_DTLB] = { "dTLB-", LOAD | STORE | PREFETCH },
	[PERF_COUNT_HW_CACHE_ITLB] = { "iTLB-", LOAD },
	[PERF_COUNT_HW_CACHE_BPU] = { "branch-", LOAD },
	[PERF_COUNT_HW_CACHE_NODE] = { "node-", LOAD | STORE | PREFETCH },
};

static const struct {
	const char *suffix;
	unsigned operation;
	unsigned result;
} cache_accesses[] = {
	{ "loads", PERF_COUNT_HW_CACHE_OP_READ, PERF_COUNT_HW_CACHE_RESULT_ACCESS },
	{ "load-misses", PERF_COUNT_HW_CACHE_OP_READ, PERF_COUNT_HW_CACHE_RESULT_MISS },
	{ "stores", PERF_COUNT_HW_CACHE_OP_WRITE, PERF_COUNT_HW_CACHE_RESULT_ACCESS },
	{ "store-misses", PERF_COUNT_HW_CACHE_OP_WRITE, PERF_COUNT_HW_CACHE_RESULT_MISS },
	{ "prefetches", PERF_COUNT_HW_CACHE_OP_PREFETCH, PERF_COUNT_HW_CACHE_RESULT_ACCESS },
	{ "prefetch-misses", PERF_COUNT_HW_CACHE_OP_PREFETCH, PERF_COUNT_HW_CACHE_RESULT_MISS },
	/* 'perf list' does not show these, but perf takes them. */
	{ "misses", PERF_COUNT_HW_CACHE_OP_READ, PERF_COUNT_HW_CACHE_RESULT_MISS },
	{ "load", PERF_COUNT_HW_CACHE_OP_READ, PERF_COUNT_HW_CACHE_RESULT_ACCESS },
	{ "store", PERF_COUNT_HW_CACHE_OP_WRITE, PERF_COUNT_HW_CACHE_RESULT_ACCESS },
	{ "prefetch", PERF_COUNT_HW_CACHE_OP_PREFETCH, PERF_COUNT_HW_CACHE_RESULT_ACCESS },
};

static bool parse_generic(const char *name, struct perf_event_attr *attr)
{
	for (size_t i = 0; i < LENGTH(generic_events); i++) {
		if (text_equal(name, generic_events[i].name) || text_equal(name, generic_events[i].alias)) {
			attr->type = generic_events[i].type;
			attr->config = generic_events[i].config;
			return true;
		}
	}
	return false;
}

static bool parse_cache(const char *name, struct perf_event_attr *attr)
{
	for (size_t cache = 0; cache < LENGTH(caches); cache++) {
		const char *suffix = text_after_prefix(name, caches[cache].prefix);
		for (size_t i = 0; suffix && i < LENGTH(cache_accesses); i++) {
			unsigned operation = cache_accesses[i].operation;
			if (!text_equal(suffix, cache_accesses[i].suffix))
				continue;
			attr->type = PERF_TYPE_HW_CACHE;
			attr->config = cache | operation << CACHE_OP_SHIFT |
				       cache_accesses[i].result << CACHE_RESULT_SHIFT;
			return caches[cache].operations & 1U << operation;
		}
	}
	return false;
}

static bool parse_raw(const char *name, struct perf_event_attr *attr)
{
	const char *digits = text_after_prefix(name, "r0x") ?: text_after_prefix(name, "r");
	size_t length = digits ? strspn(digits, "0123456789abcdefABCDEF") : 0;
	if (length == 0 || length > RAW_MAX_DIGITS || digits[length])
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = strtoull(digits, NULL, 16);
	return true;
}

static bool apply_modifiers(const char *letters, struct perf_event_attr *attr)
{
	unsigned precision = 0;
	for (const char *letter = letters; *letter; letter++) {
		if (!strchr("ukhGHIDep", *letter) || (*letter != 'p' && strchr(letter + 1, *letter)))
			return false;
		precision += *letter == 'p';
	}
	if (strpbrk(letters, "ukh")) {
		attr->exclude_user = !strchr(letters, 'u');
		attr->exclude_kernel = !strchr(letters, 'k');
		attr->exclude_hv = !strchr(letters, 'h');
	}
	if (strpbrk(letters, "GH")) {
		attr->exclude_guest = !strchr(letters, 'G');
		attr->exclude_host = !strchr(letters, 'H');
	} else {
		attr->exclude_guest = strpbrk(letters, "up") != NULL;
	}
	attr->exclude_idle = strchr(letters, 'I') != NULL;
	attr->pinned = strchr(letters, 'D') != NULL;
	attr->exclusive = strchr(letters, 'e') != NULL;
	attr->precise_ip = precision & MAX_PRECISION;
	return *letters && precision <= MAX_PRECISION;
}

bool encoding_parse(const char *name, struct perf_event_attr *ret)
{
	char bare[64];
	const char *colon = strchrnul(name, ':');

	snprintf(bare, sizeof(bare), "%.*s", (int)(colon - name), name);
	*ret = (struct perf_event_attr){ .size = sizeof(*ret), .exclude_guest = 1 };
	if (!parse_generic(bare, ret) && !parse_cache(bare, ret) && !parse_raw(bare, ret))
		return false;
	return !*colon || apply_modifiers(colon + 1, ret);
}

/* As for perf, the PMU of a kind of core is one that lists its "cpus". */
void encoding_find_core_kinds(const char *pmu_folder, struct core_kinds *ret)
{
	AUTO_FREE char *pattern = text_printf("%s/*/cpus", pmu_folder);
	AUTO(globfree) glob_t found = { 0 };

	*ret = (struct core_kinds){ 0 };
	if (glob(pattern, 0, NULL, &found) != 0 || found.gl_pathc == 1)
		return;
	for (size_t i = 0; i < found.gl_pathc && ret->count < CORE_KINDS_MAX; i++) {
		AUTO_FREE char *path = text_printf("%s/type", dirname(found.gl_pathv[i]));
		AUTO_FREE char *text = NULL;
		struct diag ignored;
		quantity type;
		if (file_read(path, NUMBER_TEXT_MAX, &text, NULL, &ignored) == 0 &&
		    number_parse(text_trim(text), &type) == 0)
			ret->types[ret->count++] = (uint32_t)type;
	}
}

size_t encoding_spread(const struct perf_event_attr *attr, const struct core_kinds *kinds,
		       struct perf_event_attr ret[CORE_KINDS_MAX])
{
	ret[0] = *attr;
	if (attr->type == PERF_TYPE_SOFTWARE || kinds->count == 0)
		return 1;

	for (size_t i = 0; i < kinds->count; i++) {
		ret[i] = *attr;
		if (attr->type == PERF_TYPE_RAW)
			ret[i].type = kinds->types[i];
		else
			ret[i].config |= (uint64_t)kinds->types[i] << PMU_TYPE_SHIFT;
	}
	return kinds->count;
}

const char *encoding_unit(const struct perf_event_attr *attr)
{
	bool is_clock = attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK;
	return attr->type == PERF_TYPE_SOFTWARE && is_clock ? UNIT_NS : NULL;
}

void encoding_total(const struct raw_count *parts, size_t n_parts, struct count *count)
{
	quantity value = 0;
	quantity share = 0;

	for (size_t i = 0; i < n_parts; i++) {
		if (parts[i].running_ns == 0 || parts[i].enabled_ns == 0)
			continue;
		value += parts[i].value;
		share += (quantity)parts[i].running_ns / parts[i].enabled_ns;
	}
	bool is_whole = share >= (n_parts > 1 ? WHOLE_SHARE : 1);
	count->state = is_whole ? READING_COUNTED : share > 0 ? READING_SCALED : READING_UNMEASURED;
	count->value = count->state == READING_SCALED ? roundl(value / share) : value;
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int leader_fd)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, pid, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

bool encoding_is_refusal(int error)
{
	return error == -EACCES || error == -EPERM || error == -ENOSYS;
}

int encoding_open(struct perf_event_attr *attr, pid_t pid, int leader_fd, bool *ret_narrowed)
{
	int fd = open_event(attr, pid, leader_fd);

	*ret_narrowed = encoding_is_refusal(fd) && !attr->exclude_kernel && !attr->exclude_user;
	if (*ret_narrowed) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		fd = open_event(attr, pid, leader_fd);
	}
	/* Some PMUs cannot tell guest from host. */
	if (fd == -EINVAL && attr->exclude_guest) {
		attr->exclude_guest = 0;
		fd = open_event(attr, pid, leader_fd);
	}
	return fd;
}

const char *encoding_rights_hint(void)
{
	AUTO_FREE char *level = NULL;
	struct perf_event_attr attr;
	struct diag ignored;

	encoding_parse("task-clock:u", &attr);
	AUTO_CLOSE int fd = open_event(&attr, 0, -1);
	file_read(PARANOID_FILE, NUMBER_TEXT_MAX, &level, NULL, &ignored);
	if (level && fd >= 0 && strtol(level, NULL, 10) >= PARANOID_USER_ONLY)
		return "this user may count user space alone (:u); for the kernel, set "
		       "kernel.perf_event_paranoid to 1 or less, or use --as-root";
	if (fd >= 0)
		return "use --as-root, or give the container CAP_PERFMON";
	if (level && strtol(level, NULL, 10) > PARANOID_USER_ONLY)
		return "set kernel.perf_event_paranoid to 2 or less (on Android: setprop security.perf_harden 0), "
		       "or use --counter exact, which needs no rights";
	return "kernel.perf_event_paranoid is not the cause: let the sandbox allow perf_event_open, as "
	       "CAP_PERFMON does in a container, or use --counter exact, which needs no rights";
}

void encoding_explain(int error, const char *event, struct count *count)
{
	count->state = READING_UNAVAILABLE;
	if (encoding_is_refusal(error)) {
		count->why = "the kernel does not let this user count it";
		count->hint = encoding_rights_hint();
	} else if (error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -EBUSY) {
		count->state = READING_UNMEASURED;
		count->why = "the kernel had no room for another counter";
		count->hint = "ask for fewer events";
	} else {
		count->why = NO_COUNTER_WHY;
		count->hint = event_is_instructions(event) ? NO_PMU_HINT : PERF_LIST_HINT;
	}
}
