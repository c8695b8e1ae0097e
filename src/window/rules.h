/* rules.h: says which window applies to a series. A rule is a pattern and a window; the last rule that
 * matches wins, and without one the default applies. */
#pragma once

#include "util/keyset.h"
#include "window/window.h"

struct window_rule {
	struct series pattern; /* for series_matches() */
	struct window window;
	const char *text; /* as it was typed, for a rule from window_rules_parse(); else NULL */
	size_t same_test; /* 1 + the index of the rule before it that names the same test; 0 for none */
};

/* A zeroed one is empty. */
struct window_rules {
	ARRAY(struct window_rule) list;
	struct window defaults[10]; /* each is parsed when it is first needed */

	/* A suite may have a rule for each of its series, so those that name one test are indexed. */
	struct keyset tests;
	ARRAY(size_t) last_of_test; /* for each of tests, as same_test */
	ARRAY(size_t) general;

	struct keyset fitted_specs;          /* of the windows that window_rules_fit() has made */
	ARRAY(const struct window *) fitted; /* for each of those */
	struct arena arena;
};

/* Adds a rule. Its strings are borrowed. */
int window_rules_add(struct window_rules *rules, const struct series *pattern, const char *spec,
		     struct diag *diag);

/* Adds a rule written [GLOB=]SPEC, where GLOB matches the metric. The text is copied. */
int window_rules_parse(struct window_rules *rules, const char *text, struct diag *diag);

/* The rule that wins, or NULL; and its window, or the default. Valid until a rule is added. */
const struct window_rule *window_rules_match(const struct window_rules *rules, const struct series *series);
const struct window *window_rules_find(struct window_rules *rules, const struct series *series);

/* The window of a metric that no rule matches. In a run with costs, GHC's allocated bytes have one too. */
const struct window *window_rules_default(struct window_rules *rules, const char *metric, bool beside_costs);

/* A default window with the floor that suits a case: that of instructions is at least its slack, and each is
 * divided by a benchmark's iterations. */
const struct window *window_rules_fit(struct window_rules *rules, const struct window *usual,
				      const char *metric, struct case_scale scale);

void window_rules_free(struct window_rules *rules);
