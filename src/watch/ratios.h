/* ratios.h: the ratios that watch can follow. Those that it knows by name have different events on each kind
 * of CPU, and the user can define others from any two events. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/arena.h"
#include "util/number.h"

/* numerator / denominator × scale */
struct ratio {
	const char *name;
	const char *numerator; /* as for perf's -e */
	const char *denominator;
	quantity scale;
	const char *meaning; /* NULL for one of the user's */
	bool needs_pmu;      /* its events are raw ones from the CPU's table */
};

/* One kind of CPU's events. */
struct ratio_table;

struct ratio_cpu {
	const struct ratio_table *table; /* NULL for a CPU that has only perf's generic events */
	const char *pmu;                 /* what the kernel calls its counters */
};

/* From the text of /proc/cpuinfo and the names in /sys/bus/event_source/devices, one a line. */
void ratio_cpu_recognise(const char *cpuinfo, const char *pmus, struct arena *arena, struct ratio_cpu *ret);

/* Every known CPU in turn, from 0, and last the generic one. Returns false past the end. */
bool ratio_cpu_at(size_t index, struct ratio_cpu *ret);

/* "neoverse-n1", or "generic". */
const char *ratio_cpu_name(const struct ratio_cpu *cpu);

/* Every ratio's name in turn, from 0, then NULL. */
const char *ratio_name_at(size_t index);

/* Returns 1 and fills *ret, 0 if this CPU has no events for the ratio, or -EINVAL for an unknown name. */
int ratio_find(const struct ratio_cpu *cpu, const char *name, struct arena *arena, struct ratio *ret,
	       struct diag *diag);

/* Reads "NUMERATOR|DENOMINATOR[|SCALE[|NAME]]". */
int ratio_parse(const char *spec, struct arena *arena, struct ratio *ret, struct diag *diag);
