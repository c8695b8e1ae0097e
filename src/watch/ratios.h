/* ratios.h: the ratios that watch can follow. One that it knows by name is defined by the roles of its two
 * events, and each CPU's table says which event plays each role. The user can define others. */
#pragma once

#include "util/arena.h"
#include "util/number.h"

/* numerator / denominator × scale */
struct ratio {
	const char *name;
	const char *numerator; /* as for perf's -e */
	const char *denominator;
	quantity scale;
	const char *meaning; /* NULL for one of the user's */
};

/* What an event counts, whatever its number is on a given CPU. */
enum event_role {
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
	ROLE_BRANCH_MISS,
	ROLE_L1D_MISS,
	ROLE_L1I_MISS,
	ROLE_L2_MISS,
	ROLE_L3_MISS,
	ROLE_FRONTEND_STALL,
	ROLE_BACKEND_STALL,
	ROLE_BACKEND_BASIS, /* what ROLE_BACKEND_STALL is a share of: cycles, or issue slots */
	ROLE_MEMORY_STALL,
	ROLE_ITLB_MISS,
	ROLE_ITLB_WALK,
	ROLE_DTLB_MISS,
	ROLE_DTLB_WALK,
	ROLE_STORE_TLB_MISS,
	ROLE_STORE_TLB_WALK,
	ROLE_CODE_REGION_MISS,
	N_ROLES,
};

struct ratio_definition {
	const char *name;
	enum event_role numerator, denominator;
	int scale;
	const char *meaning;
};

/* A line of /proc/cpuinfo, and the values that it may have on every core. */
struct cpuinfo_rule {
	const char *key;
	const char *values[3];
	bool optional; /* the line may be absent */
};

/* One kind of CPU, and its events. */
struct ratio_table {
	const char *name;
	struct cpuinfo_rule rules[3];
	const char *pmu;            /* what the kernel calls its counters */
	const char *pmu_prefix;     /* how its name starts, if the name varies between kernels */
	const char *terms[N_ROLES]; /* NULL where it has no such event */
};

/* Each ends with a zeroed row. The last table is "generic", which fits any CPU and has no terms. */
extern const struct ratio_definition ratio_definitions[];
extern const struct ratio_table ratio_tables[];

/* perf's own names, which the kernel maps to whatever the CPU has. */
extern const char *const ratio_generic_events[N_ROLES];

/* A copy of the CPU's table, with the name that its PMU has on this machine. cpuinfo is the text of
 * /proc/cpuinfo, and pmus has the names of the kernel's PMUs, one a line. */
struct ratio_table ratio_recognise_cpu(const char *cpuinfo, const char *pmus, struct arena *arena);

/* Returns 1 and fills *ret, 0 if this CPU has no events for the ratio, or -EINVAL for an unknown name. */
int ratio_find(const struct ratio_table *cpu, const char *name, struct arena *arena, struct ratio *ret,
	       struct diag *diag);

/* Reads "NUMERATOR|DENOMINATOR[|SCALE[|NAME]]". */
int ratio_parse(const char *spec, struct arena *arena, struct ratio *ret, struct diag *diag);
