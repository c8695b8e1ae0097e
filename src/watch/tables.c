/* tables.c: the ratios that watch knows by name, and the raw events of each CPU that it knows. To add a CPU,
 * add a row to ratio_tables. docs/watch.md says where the numbers come from. */
#include "watch/ratios.h"

/* clang-format off */

const struct ratio_definition ratio_definitions[] = {
	{ "ipc",                   ROLE_INSTRUCTIONS,     ROLE_CYCLES,        1,    "instructions a cycle" },
	{ "branch-mpki",           ROLE_BRANCH_MISS,      ROLE_INSTRUCTIONS,  1000, "mispredicted branches" },
	{ "data-l1-mpki",          ROLE_L1D_MISS,         ROLE_INSTRUCTIONS,  1000, "level 1 data misses" },
	{ "inst-l1-mpki",          ROLE_L1I_MISS,         ROLE_INSTRUCTIONS,  1000, "level 1 code misses" },
	{ "l2-mpki",               ROLE_L2_MISS,          ROLE_INSTRUCTIONS,  1000, "level 2 misses" },
	{ "l3-mpki",               ROLE_L3_MISS,          ROLE_INSTRUCTIONS,  1000, "last level misses" },
	{ "stall_frontend_pkc",    ROLE_FRONTEND_STALL,   ROLE_CYCLES,        1000, "stalls in fetching" },
	{ "stall_backend_pkc",     ROLE_BACKEND_STALL,    ROLE_BACKEND_BASIS, 1000, "stalls in executing" },
	{ "stall_backend_mem_pkc", ROLE_MEMORY_STALL,     ROLE_CYCLES,        1000, "stalls on memory" },
	{ "inst-tlb-mpki",         ROLE_ITLB_MISS,        ROLE_INSTRUCTIONS,  1000, "code TLB misses" },
	{ "inst-tlb-tw-pki",       ROLE_ITLB_WALK,        ROLE_INSTRUCTIONS,  1000, "page walks for code" },
	{ "data-tlb-mpki",         ROLE_DTLB_MISS,        ROLE_INSTRUCTIONS,  1000, "data TLB misses" },
	{ "data-tlb-tw-pki",       ROLE_DTLB_WALK,        ROLE_INSTRUCTIONS,  1000, "page walks for data" },
	{ "data-st-tlb-mpki",      ROLE_STORE_TLB_MISS,   ROLE_INSTRUCTIONS,  1000, "TLB misses of stores" },
	{ "data-st-tlb-tw-pki",    ROLE_STORE_TLB_WALK,   ROLE_INSTRUCTIONS,  1000, "page walks for stores" },
	{ "code-sparsity",         ROLE_CODE_REGION_MISS, ROLE_INSTRUCTIONS,  1000, "how scattered hot code is" },
	{ 0 },
};

const char *const ratio_generic_events[N_ROLES] = {
	[ROLE_CYCLES]           = "cycles",
	[ROLE_INSTRUCTIONS]     = "instructions",
	[ROLE_BRANCH_MISS]      = "branch-misses",
	[ROLE_L1D_MISS]         = "L1-dcache-load-misses",
	[ROLE_L1I_MISS]         = "L1-icache-load-misses",
	[ROLE_L3_MISS]          = "LLC-load-misses",
	[ROLE_FRONTEND_STALL]   = "stalled-cycles-frontend",
	[ROLE_BACKEND_STALL]    = "stalled-cycles-backend",
	[ROLE_BACKEND_BASIS]    = "cycles",
	[ROLE_ITLB_MISS]        = "iTLB-load-misses",
	[ROLE_DTLB_MISS]        = "dTLB-load-misses",
	[ROLE_STORE_TLB_MISS]   = "dTLB-store-misses",
};

#define NEOVERSE(part)                                                             \
	.rules = { { "CPU part", { part } }, { "CPU implementer", { "0x41" }, true } }, \
	.pmu = "armv8_pmuv3_0", .pmu_prefix = "armv8"

#define NEOVERSE_TERMS                           \
	[ROLE_CYCLES]           = "event=0x11",  \
	[ROLE_INSTRUCTIONS]     = "event=0x8",   \
	[ROLE_BRANCH_MISS]      = "event=0x10",  \
	[ROLE_L1D_MISS]         = "event=0x3",   \
	[ROLE_L1I_MISS]         = "event=0x1",   \
	[ROLE_L2_MISS]          = "event=0x17",  \
	[ROLE_L3_MISS]          = "event=0x37",  \
	[ROLE_FRONTEND_STALL]   = "event=0x23",  \
	[ROLE_BACKEND_STALL]    = "event=0x24",  \
	[ROLE_BACKEND_BASIS]    = "event=0x11",  \
	[ROLE_ITLB_MISS]        = "event=0x2",   \
	[ROLE_ITLB_WALK]        = "event=0x35",  \
	[ROLE_DTLB_MISS]        = "event=0x5",   \
	[ROLE_DTLB_WALK]        = "event=0x34",  \
	[ROLE_CODE_REGION_MISS] = "event=0x11c"

#define XEON(...)                                                                                                \
	.rules = { { "model", { __VA_ARGS__ } }, { "cpu family", { "6" } }, { "vendor_id", { "GenuineIntel" }, true } }, \
	.pmu = "cpu"

#define XEON_TERMS                                         \
	[ROLE_CYCLES]           = "event=0x3c,umask=0x0",  \
	[ROLE_INSTRUCTIONS]     = "event=0xc0,umask=0x0",  \
	[ROLE_BRANCH_MISS]      = "event=0xC5,umask=0x0",  \
	[ROLE_L1D_MISS]         = "event=0x51,umask=0x1",  \
	[ROLE_L1I_MISS]         = "event=0x24,umask=0xe4", \
	[ROLE_L2_MISS]          = "event=0xf1,umask=0x1f", \
	[ROLE_L3_MISS]          = "event=0x2e,umask=0x41", \
	[ROLE_ITLB_MISS]        = "event=0x85,umask=0x20", \
	[ROLE_ITLB_WALK]        = "event=0x85,umask=0x01", \
	[ROLE_DTLB_MISS]        = "event=0x08,umask=0x20", \
	[ROLE_DTLB_WALK]        = "event=0x08,umask=0x01", \
	[ROLE_STORE_TLB_MISS]   = "event=0x49,umask=0x20", \
	[ROLE_STORE_TLB_WALK]   = "event=0x49,umask=0x01"

const struct ratio_table ratio_tables[] = {
	{ "neoverse-n1", NEOVERSE("0xd0c"), .terms = { NEOVERSE_TERMS } },
	{ "neoverse-v1", NEOVERSE("0xd40"), .terms = { NEOVERSE_TERMS,
		[ROLE_MEMORY_STALL]   = "event=0x4005" } },
	{ "skylake-server", XEON("85"), .terms = { XEON_TERMS,
		[ROLE_FRONTEND_STALL] = "event=0x9C,umask=0x1,cmask=0x4",
		[ROLE_BACKEND_STALL]  = "event=0xA2,umask=0x1",
		[ROLE_BACKEND_BASIS]  = "event=0x3c,umask=0x0" } },
	{ "icelake-server", XEON("106", "108"), .terms = { XEON_TERMS,
		[ROLE_FRONTEND_STALL] = "event=0x9C,umask=0x1,cmask=0x5",
		[ROLE_BACKEND_STALL]  = "event=0xa4,umask=0x2",
		[ROLE_BACKEND_BASIS]  = "event=0xa4,umask=0x01" } },
	{ "generic" },
	{ 0 },
};
