/* driver.h: the test drivers that gate wires up. To add one, write its file and list it in driver.c. */
#pragma once

#include <stdio.h>

#include "suite/outcome.h"
#include "suite/pass.h"
#include "util/json.h"

enum {
	BUILD_FILE_MAX_BYTES = 256 << 20
};

/* A test as the driver lists it. */
struct listed_test {
	const char *name;        /* unique */
	const char *driver_name; /* as the driver's command line takes it */
	bool any_status;         /* CTest: it can pass with a status other than 0 */
	bool selected;
};

/* One run of a driver. */
struct driving {
	string_list argv;      /* the user's command, which the driver's functions edit */
	string_list env;       /* changes for the driver alone: a test sees none of them */
	string_list test_env;  /* changes that tests see too */
	const char *cwd;       /* absolute */
	const char *build_dir; /* absolute */
	struct spawn_stream out, err;
	bool in_worktree;
	bool is_extra; /* a baseline's or a retry's run, whose reports must not replace those of the user's */
	bool builds_all; /* the user's command builds everything, not only what the tests need */

	const char *scratch; /* a private folder, which the wrappers are told */
	string_list wrapper; /* to be followed by [--name NAME] -- COMMAND… */
	double timeout_scale;

	ARRAY(struct listed_test) tests;
	bool narrowed; /* not every test is to be measured */

	struct timespec started;
	bool passed;              /* the driver's status was 0 */
	struct outcomes outcomes; /* by our names */
	struct arena arena;
};

struct driver {
	const char *name;
	bool independent;         /* tests that are not selected can be left out, with status 0 */
	bool finds_programs_here; /* it looks in a test's folder before PATH */

	/* Returns 0 if argv is not this driver's. Else takes the build folder out of argv, and returns 1. */
	int (*recognise)(struct driving *driving, struct diag *diag);

	/* A file that only the top of a build has. It goes with build. */
	const char *top_file;

	/* Builds the pass's worktree in build_dir, configured as the user's own folder is. Both are the top
	 * of a build. May be NULL. */
	int (*build)(struct pass *pass, const struct driving *driving, const char *own, struct diag *diag);

	/* Fills tests. NULL if the driver cannot tell. */
	int (*list)(struct driving *driving, struct diag *diag);

	/* Makes the driver put the wrapper before each test and, if it can, run only those selected. */
	int (*wire)(struct driving *driving, struct diag *diag);

	/* Once the driver has ended: fills outcomes from its logs. May be NULL. */
	int (*finish)(struct driving *driving, struct diag *diag);

	/* Asked about a run that outcomes does not settle. If it is NULL or cannot tell, the status does. */
	enum outcome (*outcome)(const struct driving *driving, const struct run *run);

	/* In a wrapper that was given no name: gives the test's, or NULL if command is no test. May be NULL.
	 */
	int (*identify)(const char *scratch, const char *const *command, struct arena *arena,
			const char **ret_name, struct diag *diag);
};

extern const struct driver driver_meson, driver_ctest, driver_automake, driver_cargo;

/* Gives the driver whose command driving->argv is, or NULL. */
int driver_recognise(struct driving *driving, const struct driver **ret, struct diag *diag);
const struct driver *driver_named(const char *name);

/* Whether the program is the named one, in any folder. */
bool driving_runs(const struct driving *driving, const char *program);

/* Removes count words of argv. */
void driving_remove(struct driving *driving, size_t index, size_t count);

/* Removes the first "OPTION VALUE", "--option=VALUE" or "-oVALUE" before any "--", and returns the value. */
const char *driving_take_option(struct driving *driving, const char *const *spellings);

/* Takes each such option as a change of folder from cwd, and sets build_dir to the last place. */
void driving_take_build_dir(struct driving *driving, const char *const *spellings);

/* Puts words into argv before the word at index. */
void driving_insert(struct driving *driving, size_t index, const char *const *words);

/* Gives the worktree's copy of the folder that a build was configured from; an error if it has none. */
int driver_map_source(struct pass *pass, const char *source, const char **ret, struct diag *diag);

/* Reads a file of a build folder. */
int driver_read(const char *folder, const char *name, char **ret, struct diag *diag);

/* The same, as JSON. */
int driver_read_json(const char *folder, const char *name, json_t **ret, struct diag *diag);

/* Where no log tells: 77 is a skip, and in a suite that passed any other status was meant. */
enum outcome driver_outcome_by_status(const struct driving *driving, const struct run *run);

/* Opens a log of the driver's; NULL if there is none, or only that of an earlier run. */
FILE *driving_open_log(const struct driving *driving, const char *path);

/* Opens a file of the scratch folder, to add to its end. */
int driver_create(const char *scratch, const char *name, FILE **ret, struct diag *diag);

void driving_free(struct driving *driving);
