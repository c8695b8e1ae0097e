/* tables.h: the data behind watch_ratios.c. A new CPU is one row of watch_tables.c. */
#pragma once

#include <stddef.h>

/* What a counter counts, whatever its number is on a given CPU. */
enum role {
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
	enum role numerator, denominator;
	int scale;
	const char *meaning;
};

/* A line of /proc/cpuinfo, and the values that it may have on every core. */
struct cpu_sign {
	const char *key;
	const char *values[3];
	int optional; /* the line may be absent */
};

struct ratio_table {
	const char *name;
	struct cpu_sign signs[3];
	const char *pmu;            /* its usual name */
	const char *pmu_prefix;     /* set if the name varies, and starts so */
	const char *terms[N_ROLES]; /* NULL where it has no such event */
};

/* Each ends with a zeroed row. */
extern const struct ratio_definition ratio_definitions[];
extern const struct ratio_table ratio_tables[];

/* perf's own names, which the kernel maps to whatever the CPU has. */
extern const char *const ratio_generic_events[N_ROLES];
