/* allow.h: allowances, the "Metric Increase" and "Metric Decrease" blocks that let a change pass.
 * docs/allowances.md gives the grammar. Reading takes time and memory linear in the text. */
#pragma once

#include <stdio.h>

#include "model/series.h"
#include "util/keyset.h"

enum {
	ALLOW_MAX_BYTES = 16 << 20
};

/* Where a text stands. Its baselines are numbered from the newest, 0, back into history. */
struct allow_source {
	const char *name;      /* for messages: "commit 1a2b3c4d5e", or a path */
	size_t first_baseline; /* it came after this one, and so after every older one */
	bool withdrawn; /* a file that was removed again: it explains history, and excuses nothing today */
};

/* What a block's first line says. */
struct allow_block {
	const struct allow_source *source;
	int line;
	bool increase;              /* else a decrease */
	const char *const *metrics; /* none means all */
	size_t n_metrics;
	const char *way; /* NULL for all */
	const char *env;
	double up_to; /* as a fraction; infinite without a ceiling */
	bool resets_drift;
};

/* One test name of a block. */
struct allowance {
	const struct allow_block *block;
	const char *test;
	bool is_glob;
	bool named_a_series, excused, fell_short; /* left for whoever judges to set */
	struct allowance *same_name;              /* the one before it in the index */
};

/* A malformed block. It allows nothing. */
struct allow_problem {
	const struct allow_source *source;
	int line;
	const char *why;
};

typedef ARRAY(struct allowance *) allowance_list;

/* A zeroed one is empty. */
struct allowances {
	allowance_list all; /* in the order they were read */
	ARRAY(struct allow_problem) problems;

	allowance_list globs;
	struct keyset names;
	allowance_list by_name; /* beside names */
	struct arena arena;
};

/* Adds the blocks of a commit message or a file, whose size bytes are followed by a NUL. What is kept is
 * copied. A malformed block is no error. */
int allow_parse(struct allowances *set, const char *text, size_t size, const struct allow_source *source,
		struct diag *diag);

/* Replaces the content of ret with the allowances that name the series, whatever their direction and ceiling.
 */
void allow_find(const struct allowances *set, const struct series *series, allowance_list *ret);

/* Whether a change, as a fraction (0.02 is 2% up), has the block's direction and is under its ceiling. */
bool allow_covers(const struct allow_block *block, double change);

void allow_free(struct allowances *set);
#define AUTO_ALLOWANCES __attribute__((cleanup(allow_free)))

/* A change to be allowed. Its series' way and env may be NULL, for all. */
struct allow_wish {
	struct series series;
	double change;
	bool is_drift;
};

/* Writes blocks that allow_parse() reads back as these series and no others, each with a ceiling a little
 * above its largest change. Sorts wishes. */
void allow_write(FILE *out, struct allow_wish *wishes, size_t count);

/* For the parser: indexes one name, which must live as long as the set. */
void allow_add(struct allowances *set, const struct allowance *allowance);
