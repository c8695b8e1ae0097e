/* wrapper.h: both ends of what passes between gate and the wrappers that a driver starts, through a folder.
 *
 * A wrapper never adds to a test's output or changes its status: its own troubles go to gate. Nor can it know
 * whether its test passed, failed or was skipped, so each run is held until the driver has said. */
#pragma once

#include "suite/driver.h"

/* In gate, before the driver starts. changes are those to the environment that a test is not to see. */
int wrappers_instruct(const struct driver *driver, const struct driving *driving,
		      const struct selection *selection, const char *way, const string_list *changes,
		      struct diag *diag);

/* In gate, afterwards: stores the runs that were held, then fails if a wrapper had trouble. */
int wrappers_collect(const struct driver *driver, struct driving *driving, const struct revision *revision,
		     const char *store_path, struct diag *diag);

/* In a wrapper. Start from a zeroed one. */
struct wrapped_test {
	const char *name; /* NULL if the command is not to be measured */
	bool left_out;    /* nor even run */
	string_list command;
	struct arena arena;
};

/* Decides what to do with command. name is the driver's, or NULL. Takes gate's changes out of our
 * environment. */
int wrapper_identify(const char *scratch, const char *name, const char *const *command,
		     struct wrapped_test *ret, struct diag *diag);

int wrapper_hold(const char *scratch, const struct run *run, struct diag *diag);
void wrapper_report(const char *scratch, const char *name, const struct diag *trouble);
void wrapped_test_free(struct wrapped_test *test);
