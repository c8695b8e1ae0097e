/* recipe.h: the plan by which a test was last measured, kept as a memo of the store, so that explain and
 * bisect need not be told again. A recipe holds only what flags and variables gave. What perfward.ini gave is
 * left out, since the file may change. */
#pragma once

#include "plan/plan.h"
#include "store/store.h"

/* A test has one recipe from gate, and one from `perfward run` for each phase. phase is NULL for gate's. */
struct recipe_key {
	const char *test;
	const char *way;
	const char *phase;
};

int recipe_save(struct store *store, struct recipe_key key, const struct plan *plan, struct diag *diag);

/* Returns 1 and fills a zeroed plan, whose strings live in the arena, or returns 0 if there is no recipe. */
int recipe_load(struct store *store, struct recipe_key key, struct arena *arena, struct plan *ret,
		struct diag *diag);
