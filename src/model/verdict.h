/* verdict.h: a judgement as plain data. check and compare fill one in, and every report is written from it
 * alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/causes.h"
#include "model/conditions.h"
#include "model/costs.h"
#include "model/noise.h"
#include "model/paired.h"
#include "model/series.h"
#include "util/arena.h"
#include "util/array.h"
#include "util/number.h"

enum verdict {
	VERDICT_UNCHANGED,
	VERDICT_INCREASE,
	VERDICT_DECREASE,
	VERDICT_NEW,
	VERDICT_MISSING,
	VERDICT_UNMEASURED,
	VERDICT_DRIFT,
	VERDICT_INCONCLUSIVE,
	VERDICT_COUNT,
};

/* What a learned window rests on. Fractions: 0.02 is 2%. */
struct learned_basis {
	double width;    /* on either side */
	double common;   /* the move that the sibling series predict, and that the window follows */
	size_t points;   /* of history */
	size_t siblings; /* 0 when the series stands alone */
	bool fixed;      /* too little history: the width is a stated one */
};

struct drift_contributor {
	const char *commit;
	const char *subject; /* NULL if unknown */
	double fraction;     /* of its step */
};

/* How a series crept past its long-term budget. Fractions: 0.03 is 3%. */
struct drift_finding {
	double fraction; /* without the allowed steps; negative for a fall */
	double budget;
	quantity from;            /* the level at the start of the span, carried over the allowed steps */
	const char *since_commit; /* the oldest measured commit of the span */
	size_t points;
	const struct drift_contributor *contributors; /* largest first */
	size_t n_contributors;
};

/* What a paired result rests on. Fractions: 0.02 is 2% slower. It is zeroed for any other result. */
struct paired_finding {
	size_t pairs;
	double low, high;    /* the interval; NAN with fewer than two pairs */
	double instructions; /* the change of the same test's count; NAN if that is not known */
	enum pairing pairing;
	bool spared; /* as in struct paired_tags */
};

/* Why a series' stored baseline cannot stand for a measurement of the base, made here and now. */
enum doubt {
	DOUBT_NONE,
	DOUBT_UNMEASURED, /* the base has no value, so the baseline is an older one, or there is none */
	DOUBT_UNLIKE,     /* it has other conditions */
	DOUBT_UNKNOWN,    /* its conditions are not known */
	DOUBT_STALE,      /* it may come from a stale build */
	DOUBT_DISPUTED,   /* the base's runs disagree */
};

/* What the other cases of its process may have to do with the move of a case out of its window. */
enum company_doubt {
	COMPANY_NO_DOUBT,
	COMPANY_DIFFERS,   /* its baseline had other company */
	COMPANY_SHIFTED,   /* it has risen by no more than others of the same company have fallen */
	COMPANY_REMATCHED, /* the verdict rests on two further runs, which had the same company */
};

/* One series. An absent quantity is NAN, an open bound is infinite, and absent text is NULL. */
struct result {
	struct series series; /* first, for series_compare() */
	const char *unit;
	const char *counter;
	const char *window;          /* its SPEC */
	const char *baseline_commit; /* or label */
	const char
		*baseline_lender; /* the commit of the baseline's runs, which may only have the same files */
	const char *allowed_by;   /* where the allowance stands: "commit 1a2b3c4d5e", or a file's name */
	const char *why; /* in a sentence: why unmeasured, why not comparable, why an allowance fell short */
	const char *former_name; /* of the test at its baseline, if it has been renamed since */
	const char *command, *baseline_command; /* both are absent unless they differ */
	struct differences differences;         /* from the baseline's conditions */
	enum doubt doubt;
	const char *owner;   /* of a case, its test */
	const char *company; /* of a case that shared its process, the fingerprint of all that did */
	enum company_doubt company_doubt;
	bool rise_needs_others;                  /* it has risen in its suite, but not in its rematch */
	const struct learned_basis *learned;     /* only under a learned window */
	const struct drift_finding *drift;       /* only with VERDICT_DRIFT */
	const struct unsteady_finding *unsteady; /* NULL unless the series is unsteady */
	struct grown_calls calls;                /* only where the count of system calls has risen */
	struct paired_finding paired;
	const struct causes *causes; /* NULL unless gate --explain has looked for them */

	quantity actual;
	quantity expected;
	quantity lower;
	quantity upper;

	/* It is new and gated, and only because its baseline counted the instructions under another name. The
	 * change from that count is no verdict, but it bounds an allowance. */
	bool counter_changed;
	double change_across_counters;

	enum verdict verdict;
	bool pass;
	bool allowed;           /* outside the window, and an allowance covers it */
	bool ignored;           /* outside the window, in a direction that --ignore names */
	bool overruled;         /* over its default window, but time or instructions show it is not slower */
	bool is_due_to_cases;   /* it is overruled as a whole test whose cases account for its rise */
	bool improved;          /* outside a one-sided window, on the side that passes */
	bool has_same_contents; /* its test used the very files and variables that it did at the baseline */
	bool keeps_to_itself;   /* besides, it opened no socket or queue to a process outside it */
	bool higher_is_better;  /* its unit says so, as that of a rate does */
	bool gated;             /* under a window that can fail, so not "always" */
	bool flaky;             /* measured again, and the attempts fell on both sides of a bound */
	bool reads_clock;       /* it fails, and its test read a clock that was not held still */
	bool needs_fresh_build; /* the baseline is of a fresh checkout, which gave other counts than a used
				   one */
	int attempts;           /* how many measurements the actual value rests on; 0 or 1 unless retried */
};

enum {
	NOTICE_MAX_BYTES = 1024 /* a longer text is cut */
};

/* Something that the reader should know, said once for the whole judgement. */
struct notice {
	const char *kind; /* a stable word for programs: "no-baseline", "other-cpu", "malformed-allowance"… */
	const char *text; /* one line; may hold users' text */
	const char *hint; /* NULL if there is none */
	bool warning;     /* the verdicts may mislead; otherwise it is a remark */
};

/* A zeroed one is empty. Everything in it lives until judgement_free(). */
struct judgement {
	const char *commit; /* or label, of the revision judged; for compare, of side B */
	bool modified;      /* tracked files differed from that commit */

	const char *base; /* the commit that it is judged against; NULL if there is none */
	const char
		*base_why; /* a phrase, such as "the merge base with main"; NULL in compare and outside git */

	/* Set by gate alone. */
	const char *shard;   /* "2/4"; NULL if the suite was not split */
	const char *trouble; /* why the gate fails whatever the verdicts, as "a test failed"; else NULL */

	/* Set by compare alone: what to call the expected (A) and the actual (B) side. */
	const char *expected_label;
	const char *actual_label;

	ARRAY(struct result) results; /* in the order of series_compare() */
	ARRAY(struct notice) notices;

	const char *allowance; /* lines, ready to paste, that allow every failure that can be; NULL if none */
	const char *explain_command; /* a shell line that explains the worst failure; NULL if none */

	bool pass;
	bool nothing_measured; /* no verdict can be given: pass is false, and a notice says why */

	struct arena arena;
};

/* "unchanged", "increase"… as in the JSON. */
const char *verdict_name(enum verdict verdict);

/* Whether an allowance can make such a result pass, if it fails. */
bool result_can_be_allowed(const struct result *result);

/* Whether it is outside its window, and noise alone can have put it there. */
bool result_may_be_luck(const struct result *result);

/* Whether it is of a case whose values on both sides are from among the others of its process. */
bool result_rests_on_company(const struct result *result);

/* Whether the verdict is an increase or a decrease. */
bool result_is_outside_window(const struct result *result);

/* Whether it is outside its window in the better direction, whether or not that passes. */
bool result_is_better(const struct result *result);

/* A change as a fraction of the size of before: 0.02 is 2% up. NAN if either value is absent, and infinite
 * for a change from zero. */
double change_fraction(quantity before, quantity after);

/* The change from the expected value to the actual one. */
double result_deviation(const struct result *result);

/* The change that its verdict is about: that of its drift if it has one, and else its deviation. */
double result_change(const struct result *result);

/* Whether it is a paired one, and instructions account for less than half of its change. Only timing can then
 * explain it. */
bool result_needs_timing(const struct result *result);

/* Replaces the strings of a result, but for those of its drift and its differences, with copies in the arena.
 */
void result_keep(struct result *result, struct arena *arena);

/* Adds a notice with a copy of the hint, which may be NULL. kind is borrowed. */
void judgement_notice(struct judgement *judgement, bool warning, const char *kind, const char *hint,
		      const char *format, ...) PRINTF_LIKE(5);
#define judgement_remark(judgement, ...) judgement_notice(judgement, false, __VA_ARGS__)
#define judgement_warn(judgement, ...) judgement_notice(judgement, true, __VA_ARGS__)

void judgement_free(struct judgement *judgement);
#define AUTO_JUDGEMENT __attribute__((cleanup(judgement_free)))
