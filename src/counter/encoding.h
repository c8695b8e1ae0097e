/* encoding.h: counting through the kernel's perf_event_open(): how perf's names of events are encoded for it,
 * and how its counts and errors are to be read. The native counter and the probes of the PMU use it. */
#pragma once

#include <linux/perf_event.h>

#include "counter/counter.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

#define PARANOID_FILE "/proc/sys/kernel/perf_event_paranoid"

#define PERF_LIST_HINT "'perf list' shows this machine's events"
#define NO_PMU_HINT "--counter exact counts instructions anywhere, with Valgrind; see 'perfward doctor'"
#define NO_COUNTER_WHY "this machine has no counter for it, as is usual in a virtual machine"
#define DEAD_PMU_WHY "the CPU's counter stays at zero, as in some virtual machines"
#define NEVER_COUNTED_WHY "the event never got a turn on the CPU's counters"
#define NEVER_COUNTED_HINT "ask for fewer events, or switch off kernel.nmi_watchdog"

enum {
	CORE_KINDS_MAX = 8,
	PARANOID_USER_ONLY = 2 /* the level at which a user may count user space, but not the kernel */
};

/* The PMUs of a hybrid CPU, Intel's or Arm's, one for each kind of core. Empty for any other CPU. */
struct core_kinds {
	uint32_t types[CORE_KINDS_MAX];
	size_t count;
};

void encoding_find_core_kinds(const char *pmu_folder, struct core_kinds *ret);

/* Fills type, config and the modifiers' bits as perf does. False for any name that we do not know. */
bool encoding_parse(const char *name, struct perf_event_attr *ret);

/* Fills one attr for each kind of core that must count the event, and returns their number. */
size_t encoding_spread(const struct perf_event_attr *attr, const struct core_kinds *kinds,
		       struct perf_event_attr ret[CORE_KINDS_MAX]);

/* "ns" for the clocks, else NULL. */
const char *encoding_unit(const struct perf_event_attr *attr);

#define RAW_COUNT_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* What read() gives for one attr with that read_format. */
struct raw_count {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* A task's shares of time on the kinds of core make a whole but for rounding, unless it was multiplexed. */
#define WHOLE_SHARE 0.999

/* Sets the state and value of count from the parts of encoding_spread(), which are summed. The sum is
 * scaled only if, between them, they did not cover the whole run. */
void encoding_total(const struct raw_count *parts, size_t n_parts, struct count *count);

/* perf_event_open() for a process. Without the rights for the kernel it narrows the event to user space, as
 * perf does, and says so. Returns a descriptor or a negative errno. */
int encoding_open(struct perf_event_attr *attr, pid_t pid, int leader_fd, bool *ret_narrowed);

/* Whether such an error is for lack of rights, or a sandbox's way to say so. */
bool encoding_is_refusal(int error);

/* What to do about such an error on this machine. */
const char *encoding_rights_hint(void);

/* Marks count as unavailable, with the cause and the remedy for an error of encoding_open() with
 * this event. */
void encoding_explain(int error, const char *event, struct count *count);
