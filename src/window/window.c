/* window.c: the sign and the floor of a SPEC are the same for every kind of window, so they are read and
 * applied here. A kind reads only the body, and draws only the bounds before the floor widens them. */
#include "window/window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum {
	SPEC_MAX_BYTES = 128
};

/* Above this, a double's sure digits no longer reach the fraction. */
#define TIDY_BELOW 1e13

#define KIND_ROW(name, syntax) { &window_##name, syntax },
static const struct {
	const struct window_kind *kind;
	const char *syntax;
} kinds[] = { WINDOW_KINDS(KIND_ROW) };

int window_parse_width(const char *number, const char *example, quantity *ret, struct diag *diag)
{
	/* A second sign, as in +-2%, is more likely a slip than a width. */
	if (number[0] != '+' && number[0] != '-' && number_parse(number, ret) == 0)
		return 1;
	diag_set(diag, NULL, "'%s' is not a number of zero or more", number);
	diag_hint(diag, "write it as %s", example);
	return -EINVAL;
}

/* Returns the index of the kind. */
static int parse_body(const char *body, struct window *window, struct diag *diag)
{
	for (size_t i = 0; i < LENGTH(kinds); i++) {
		window->kind = kinds[i].kind;
		int result = window->kind->parse ? window->kind->parse(body, window, diag)
						 : text_equal(body, kinds[i].syntax);
		if (result != 0)
			return result < 0 ? result : (int)i;
	}
	return diag_fail(diag, -EINVAL, "use one of" WINDOW_SYNTAXES " for example +2%,floor=5000",
			 "no such kind of window");
}

static int parse_parts(char *text, struct window *window, struct diag *diag)
{
	char *body = text_trim(strsep(&text, ","));
	if (*body == '+' || *body == '-')
		window->sides = *body++ == '+' ? WINDOW_INCREASES : WINDOW_DECREASES;
	int kind = parse_body(body, window, diag);
	TRY(kind);

	if (window->kind->standalone && (text || window->sides != WINDOW_BOTH))
		return diag_fail(diag, -EINVAL,
				 text ? "write a number without commas, as in max=1.2e6" : NULL,
				 "%s takes no sign and no floor", kinds[kind].syntax);
	if (!text)
		return 0;
	const char *least = text_after_prefix(text_trim(text), "floor=");
	if (!least)
		return diag_fail(diag, -EINVAL, "write it as 2%,floor=5000, and fractions with a point",
				 "only floor=N may follow the comma");
	return window_parse_width(least, "2%,floor=5000", &window->floor, diag);
}

int window_parse(const char *spec, struct window *ret, struct diag *diag)
{
	char text[SPEC_MAX_BYTES];
	if (snprintf(text, sizeof(text), "%s", spec) >= (int)sizeof(text))
		return diag_fail(diag, -EINVAL, NULL, "window '%.20s…' is longer than %d bytes", spec,
				 SPEC_MAX_BYTES - 1);

	*ret = (struct window){ .spec = spec };
	if (parse_parts(text, ret, diag) >= 0)
		return 0;
	diag_prefix(diag, "window '%s'", spec);
	return -EINVAL;
}

const struct window *window_facing(const struct window *window, bool higher_is_better, struct arena *arena)
{
	if (!higher_is_better || window->sides != WINDOW_INCREASES)
		return window;
	struct window *turned = arena_copy(arena, window, 1, sizeof(*window));
	turned->sides = WINDOW_DECREASES;
	return turned;
}

/* 0.1 + 0.7 falls just short of 0.8 in binary, and would shut out a value that lies on the edge. */
static quantity tidy(quantity edge)
{
	if (number_is_whole(edge) || fabsl(edge) >= TIDY_BELOW)
		return edge;
	char digits[NUMBER_TEXT_MAX];
	snprintf(digits, sizeof(digits), "%.*g", DBL_DIG, (double)edge);
	return strtod(digits, NULL);
}

struct bounds window_around(quantity centre, quantity reach)
{
	return (struct bounds){ fminl(tidy(centre - reach), centre), fmaxl(tidy(centre + reach), centre) };
}

static struct bounds draw_bounds(const struct window *window, const struct window_basis *basis,
				 quantity expected)
{
	struct bounds bounds = window->kind->bounds(window, basis);
	if (window->floor > 0) {
		struct bounds least = window_around(expected, window->floor);
		bounds.lower = fminl(bounds.lower, least.lower);
		bounds.upper = fmaxl(bounds.upper, least.upper);
	}
	return bounds;
}

struct window_outcome window_judge(const struct window *window, const struct window_basis *basis,
				   quantity actual)
{
	const struct window_kind *kind = window->kind;
	struct window_outcome outcome = { .expected = basis->baseline, .bounds = { NAN, NAN } };

	bool has_baseline = !isnan(basis->baseline);
	if (has_baseline && kind->needs_history && basis->learned && !basis->learned->basis.fixed)
		outcome.expected = basis->learned->level;
	bool is_budget = kind->standalone && !kind->never_fails;
	if (has_baseline || is_budget)
		outcome.bounds = draw_bounds(window, basis, outcome.expected);

	if (isnan(actual)) {
		outcome.verdict = VERDICT_UNMEASURED;
		outcome.pass = kind->never_fails;
	} else if (actual > outcome.bounds.upper) {
		outcome.verdict = VERDICT_INCREASE;
		outcome.pass = window->sides == WINDOW_DECREASES;
	} else if (actual < outcome.bounds.lower) {
		outcome.verdict = VERDICT_DECREASE;
		outcome.pass = window->sides == WINDOW_INCREASES;
	} else {
		outcome.verdict = has_baseline || is_budget ? VERDICT_UNCHANGED : VERDICT_NEW;
		outcome.pass = true;
	}
	return outcome;
}
