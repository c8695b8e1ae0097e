/* recipe.h: how gate ran a test, noted in the store, so that explain and bisect need not be told again. */
#pragma once

#include "store/store.h"
#include "suite/suite.h"

/* What perfward.ini gave is not noted, as the file may change. */
struct recipe {
	const char *folder; /* where gate was started, from the project's root: "" or "/sub" */
	const char *build;  /* may be NULL */
	string_list driver; /* may be empty; the caller frees the list */
	bool clean_env;
	bool stats_file;
};

/* Notes the recipe of each test with a run on revision since that time. */
int recipe_remember(const struct suite *suite, const struct revision *revision, int64_t since_ms,
		    struct diag *diag);

/* Returns 1 and fills a zeroed recipe, or 0 if gate has not run the test with this store. */
int recipe_recall(struct store *store, const struct series *test, struct arena *arena, struct recipe *ret,
		  struct diag *diag);
