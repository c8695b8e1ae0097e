/* driver.h: the test drivers that gate can put its wrapper under, behind one interface. A driver edits the
 * user's command and variables so that each test starts through the wrapper, and afterwards reads from its
 * logs which tests passed. To add one, write its file and list it in DRIVERS. */
#pragma once

#include <stdio.h>

#include "checkout/stale.h"
#include "driver/outcome.h"
#include "util/json.h"

enum {
	BUILD_FILE_MAX_BYTES = 256 << 20
};

/* A test as the driver lists it. */
struct listed_test {
	const char *name;        /* unique, once driver_name_tests() has set it */
	const char *driver_name; /* as the driver's command line takes it */
	const char *group;       /* its suite or folder, which tells it from its namesakes; may be NULL */
	bool any_status;         /* it can pass with a status other than 0 */
	bool prepares_others;    /* other tests need what it does */
	bool runs_alone; /* the project says that it, or a resource of it, must not be used twice at once */
	bool has_namesake;
	bool selected;
};

/* One call of a driver, which its functions prepare and then read the results of. */
struct driver_call {
	struct checkout *checkout;
	string_list argv;      /* the user's command */
	string_list variables; /* as the tests are to see them */
	string_list changes;   /* to those, for the driver alone, as for variables_change() */
	const char *cwd;       /* absolute */
	const char *build_dir; /* absolute */
	struct spawn_stream out, err;
	bool is_extra; /* a baseline's or a retry's run, whose reports must not replace those of the user's */
	bool builds_all; /* the user's command builds everything, not only what the tests need */

	const char *spool;   /* the wrappers' private folder, in which the driver may keep files too */
	string_list wrapper; /* to be followed by [--name NAME] -- COMMAND… */
	double timeout_scale;
	bool is_profiled;      /* a profiler needs the names of the tests' functions */
	const char *rehearsal; /* in one, a folder that lasts while its scripts are run; else NULL */

	ARRAY(struct listed_test) tests;
	bool narrowed;      /* not every test is to be measured */
	bool narrows_cases; /* nor every case of a test */

	struct timespec started;
	bool passed;              /* the driver's status was 0 */
	struct outcomes outcomes; /* by our names */
	const char *hint;         /* what to do if no test was measured; may be NULL */
	struct arena arena;
};

/* What a build folder tells about the conditions of its tests. Strings live as long as the call. */
struct build_facts {
	const char *folder;   /* the top of the build */
	const char *source;   /* the folder that it was configured from; NULL if that is not known */
	string_list commands; /* shell lines that name its compilers */
	string_list options;  /* NAME=VALUE */
};

struct driver {
	const char *name;
	bool independent;         /* tests that are not selected can be left out, with status 0 */
	bool finds_programs_here; /* it looks in a test's folder before PATH */
	bool nests; /* a command that is no test may start it again, and so keeps its variables */

	/* The variables through which it talks to its tests, and which --clean-env therefore lets through.
	 * May be NULL. */
	const char *const *own_variables;

	/* Those that only --steady lets through, since stored counts of --clean-env were made without them.
	 * May be NULL. */
	const char *const *steady_variables;

	/* Returns 0 if argv is not this driver's. Else takes the build folder out of argv, and returns 1. */
	int (*recognise)(struct driver_call *call, struct diag *diag);

	/* A file that only the top of a build has. It goes with build. */
	const char *top_file;

	/* Builds a scratch checkout in build_dir, configured as the user's own folder is. Both are the top
	 * of a build. May be NULL. */
	int (*build)(struct driver_call *call, const char *own, struct diag *diag);

	/* Brings the user's own build up to date, for a driver that does not. May be NULL. */
	int (*refresh)(struct driver_call *call, const char *top, struct diag *diag);

	const struct defaults_kind *kept_defaults; /* may be NULL */

	/* Fills in what it can find in ret->folder. May be NULL. */
	void (*describe)(struct driver_call *call, struct build_facts *ret);

	/* Fills tests. NULL if the driver cannot tell. */
	int (*list)(struct driver_call *call, struct diag *diag);

	/* Makes the driver put the wrapper before each test and, if it can, run only those selected. */
	int (*wire)(struct driver_call *call, struct diag *diag);

	/* Once the driver has ended: fills outcomes from its logs. May be NULL. */
	void (*finish)(struct driver_call *call);

	/* Asked about a run that outcomes does not settle. If it is NULL or cannot tell, the status does. */
	enum outcome (*outcome)(const struct driver_call *call, const struct run *run);

	/* In a wrapper. *name is what the driver has called the test, or NULL. Sets it to our name for the
	 * test, or to NULL if command is no test. May be NULL. */
	int (*identify)(const char *spool, const char *const *command, struct arena *arena, const char **name,
			struct diag *diag);

	/* In a wrapper, for a driver that starts a harness once for each case. The name of the test that
	 * those cases belong to under --cases, or NULL if it is not known. May be NULL. */
	const char *(*owner_of_case)(void);
};

#define DRIVERS(X) X(meson) X(ctest) X(automake) X(cargo) X(nextest) X(go) X(pytest) X(node) X(junit) X(make)

#define DRIVER_DECLARE(name) extern const struct driver driver_##name;
DRIVERS(DRIVER_DECLARE)

/* Gives the driver whose command call->argv is, or NULL. */
int driver_recognise(struct driver_call *call, const struct driver **ret, struct diag *diag);
const struct driver *driver_named(const char *name);

/* test_target.c. In a folder of meson's or CMake's, a call such as "ninja -C build test" only starts their
 * driver. If argv is such a call, this replaces it with the driver's own and returns 1. */
int driver_expand_test_target(struct driver_call *call, struct diag *diag);

/* make.c. In a wrapper: the shell line of one of make's targets, with the wrapper's words before its tests.
 */
const char *driver_wrap_line(const char *spool, const char *const *wrapper, const char *line,
			     struct arena *arena);

/* The rest is for the drivers' own use. The value of one of the call's variables; NULL if it is unset or
 * empty. */
const char *driver_variable(const struct driver_call *call, const char *name);

/* Runs a command that only asks the driver something, in the call's folder and with its variables. */
int driver_ask(const struct driver_call *call, const char *const *argv, struct capture *ret,
	       struct diag *diag);

/* Whether a line of some file matches an extended regular expression. Only files that match one of the globs,
 * and that git does not ignore, are searched. The user's files decide for every checkout, so that both sides
 * are measured alike. */
bool driver_files_match(const struct driver_call *call, const char *expression, const char *const *globs);

/* Whether the command, or such a file, calls `perfward run` itself. Release 0.1.0 needed that of every driver
 * that it did not know, and such a suite must keep its series and get no others. */
bool driver_is_wired_by_hand(const struct driver_call *call, const char *const *globs);

/* Runs one step of a build in folder, as checkout_build() does. */
int driver_build(const struct driver_call *call, const char *const *argv, const char *folder,
		 const char *what, struct diag *diag);

/* Gives each listed test its name: the driver's, unless several share that. They then gain their group, as in
 * "GROUP / NAME", and failing that a number. */
void driver_name_tests(struct driver_call *call);

/* Fills the call's outcomes from those of a log, which go by the driver's names. A log cannot tell namesakes
 * apart, so a failure of one counts for them all. */
void driver_take_outcomes(struct driver_call *call, const struct outcomes *logged);

/* The wire() of a driver that is itself the one test, under that name. Its command begins at the word start
 * of argv. */
void driver_wrap_whole(struct driver_call *call, size_t start, const char *name);

/* Whether the program is the named one, in any folder. */
bool driver_runs(const struct driver_call *call, const char *program);

/* Removes count words of argv. */
void driver_remove(struct driver_call *call, size_t index, size_t count);

/* Removes the first "OPTION VALUE", "--option=VALUE" or "-oVALUE" before any "--", and returns the value. */
const char *driver_take_option(struct driver_call *call, const char *const *spellings);

/* Takes each such option as a change of folder from cwd, and sets build_dir to the last place. */
void driver_take_build_dir(struct driver_call *call, const char *const *spellings);

/* Puts words into argv before the word at index. */
void driver_insert(struct driver_call *call, size_t index, const char *const *words);

/* Gives the checkout's copy of the folder that a build was configured from; an error if it has none. */
int driver_map_source(struct driver_call *call, const char *source, const char **ret, struct diag *diag);

/* Whether the folder has a file of that name. */
bool driver_has_file(const char *folder, const char *name);

/* Reads a file of a build folder. */
int driver_read(const char *folder, const char *name, char **ret, struct diag *diag);

/* The same, as JSON. */
int driver_read_json(const char *folder, const char *name, json_t **ret, struct diag *diag);

/* Where no log tells: 77 is a skip, and in a suite that passed any other status was meant. */
enum outcome driver_outcome_by_status(const struct driver_call *call, const struct run *run);

/* Opens a log of the driver's; NULL if there is none, or only that of an earlier run. */
FILE *driver_open_log(const struct driver_call *call, const char *path);

/* Opens a file of the spool folder, to add to its end. */
int driver_create(const char *spool, const char *name, FILE **ret, struct diag *diag);

/* Writes a file of the call's spool folder whose whole text is at hand. */
int driver_write(const struct driver_call *call, const char *name, const char *text, struct diag *diag);

void driver_call_free(struct driver_call *call);
