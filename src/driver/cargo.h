/* cargo.h: what the drivers for cargo test and for nextest share. Both have cargo build the tests, and both
 * put the wrapper in as the target's runner. */
#pragma once

#include "driver/driver.h"

/* What cargo tells a test about its package and its build. */
#define CARGO_TEST_VARIABLES \
	"CARGO", "CARGO_MANIFEST_*", "CARGO_PKG_*", "CARGO_BIN_EXE_*", "OUT_DIR", "LD_LIBRARY_PATH"

/* Where one of the names stands in argv as the first subcommand after the word at start, or 0. */
size_t cargo_find_subcommand(const struct driver_call *call, size_t start, const char *const *names);

/* A driver's describe(). profile is the one that applies unless --release or profile_option names another. */
void cargo_describe_build(struct driver_call *call, const char *profile_option, const char *profile,
			  struct build_facts *ret);

/* A driver's wire(). Its option goes after the word at subcommand. */
void cargo_wire_runner(struct driver_call *call, size_t subcommand);

/* The test binary among the words that a runner gets. NULL if it is only asked for its list, and for a
 * documentation test, which has no lasting name. */
const char *cargo_find_binary(const char *const *command);
