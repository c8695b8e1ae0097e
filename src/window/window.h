/* window.h: a window is a rule for how far a value may move from its baseline. This reads one from its SPEC,
 * draws its bounds, and gives the verdict on one value. Nothing here reads a file or allocates. */
#pragma once

#include <stdbool.h>

#include "model/verdict.h"
#include "stats/learned.h"
#include "stats/ratio.h"
#include "util/diag.h"
#include "util/number.h"

/* Both edges are inside. An open side is infinite. */
struct bounds {
	quantity lower;
	quantity upper;
};

/* Which way a value must leave a window to fail. */
enum window_sides {
	WINDOW_BOTH,
	WINDOW_INCREASES, /* a leading +, except on a rate: see window_facing() */
	WINDOW_DECREASES, /* a leading -: higher is better */
};

/* [+|-]BODY[,floor=N]. The sign and the floor are the same for every kind; the kind reads the body. */
struct window {
	const struct window_kind *kind;
	const char *spec; /* borrowed from the caller of window_parse() */
	enum window_sides sides;
	quantity width; /* the kind's own number */
	quantity floor; /* the bounds lie at least this far from the expected value */
};

/* What the bounds are drawn around. */
struct window_basis {
	quantity baseline;                    /* NAN if there is none */
	bool counts;                          /* see window_counts() */
	const struct learned_bounds *learned; /* for a kind that needs history; NULL if there is none */
};

/* One kind of window. To add one, write its file and list it in WINDOW_KINDS. */
struct window_kind {
	bool standalone;    /* needs no baseline, and takes neither sign nor floor */
	bool needs_history; /* wants basis->learned, whose level then stands in for the baseline */
	bool never_fails;
	bool has_unit; /* its number is in the unit of the series */

	/* Returns 1 and sets ret->width if body is of this kind, 0 if it is not, -EINVAL if it is
	 * malformed. NULL for a kind without a number, whose body is just its syntax. */
	int (*parse)(const char *body, struct window *ret, struct diag *diag);
	struct bounds (*bounds)(const struct window *window, const struct window_basis *basis);
};

/* Each is a struct window_kind window_NAME, with its syntax as --help and messages show it. A SPEC is offered
 * to them in this order. */
#define WINDOW_KINDS(X)       \
	X(percent, "N%")      \
	X(absolute, "abs=N")  \
	X(maximum, "max=N")   \
	X(minimum, "min=N")   \
	X(learned, "learned") \
	X(always, "always")

#define WINDOW_DECLARE(name, syntax) extern const struct window_kind window_##name;
WINDOW_KINDS(WINDOW_DECLARE)

/* " N%, abs=N, …, always,", to go inside a sentence. */
#define WINDOW_SYNTAX_ITEM(name, syntax) " " syntax ","
#define WINDOW_SYNTAXES WINDOW_KINDS(WINDOW_SYNTAX_ITEM)

/* -EINVAL, with a message that quotes spec, if it is malformed. */
int window_parse(const char *spec, struct window *ret, struct diag *diag);

/* The window as it applies to a series. A + means that only a regression fails, so where higher is better it
 * is turned into a -. The copy that this needs is made in the arena. */
const struct window *window_facing(const struct window *window, bool higher_is_better, struct arena *arena);

/* Whether a series holds whole counts, whose bounds are whole too. unit may be NULL.
 * whole_samples says that every sample behind the baseline and the actual value is an integer. */
bool window_counts(const char *metric, const char *unit, quantity baseline, bool whole_samples);

struct window_outcome {
	enum verdict verdict; /* never missing or drift; unmeasured for an actual value of NAN */
	quantity expected;
	struct bounds bounds; /* NAN if they need a baseline that is absent */
	bool pass;            /* before allowances, --ignore and --strict have their say */
};

/* The rule for one value. */
struct window_outcome window_judge(const struct window *window, const struct window_basis *basis,
				   quantity actual);

/* The rule for a paired result, whose baseline is the time of its base. n_series of them share the risk of a
 * false alarm. The verdict may be inconclusive, which passes here. */
struct window_outcome window_judge_paired(const struct window *window, quantity base,
					  const struct ratio_estimate *ratio, size_t n_series);

/* For the kinds: reads a width, which is a number of zero or more. Returns 1 or -EINVAL. */
int window_parse_width(const char *number, const char *example, quantity *ret, struct diag *diag);

/* For the kinds: centre ± reach, with edges that are the decimals a person would work out. */
struct bounds window_around(quantity centre, quantity reach);
