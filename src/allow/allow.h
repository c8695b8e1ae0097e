/* allow.h: allowances, the "Metric Increase" and "Metric Decrease" blocks that let a change pass: reading
 * them, writing them, and the one rule for whether an allowance covers a step. docs/allowances.md gives the
 * grammar. Reading takes time and memory linear in the text. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "model/series.h"
#include "util/keyset.h"

enum {
	ALLOW_MAX_BYTES = 16 << 20
};

/* Commits are given by their depth in an ancestry, which grows back into history. This stands for the
 * revision that check judges, which is newer than all of them. */
#define ALLOW_NOW (-1)

/* A text that holds allowances, and which commits have it. */
struct allow_source {
	const char *name;        /* for messages: "commit 1a2b3c4d5e", or a path */
	ptrdiff_t added_after;   /* this commit lacks it, as do all older ones */
	bool removed;            /* it is a file that was removed again */
	ptrdiff_t removed_after; /* and this is the newest commit that still has it */
	bool is_carried;         /* it is a stored copy of what a request said, which was reviewed there */
};

/* A change of one series, between two commits. */
struct allow_step {
	ptrdiff_t from, to;
	double change; /* as a fraction: 0.02 is 2% up */
};

/* What a block's first line says. */
struct allow_block {
	const struct allow_source *source;
	int line;
	const char *text;           /* all its lines, as they were written */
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
	bool named_a_series;         /* left for whoever judges to set */
	bool used, fell_short;       /* for some step */
	struct allowance *same_name; /* the one before it in the index */
};

/* A block that allows nothing. */
struct allow_problem {
	const struct allow_source *source;
	int line;
	const char *why; /* it is malformed; or, if it is quoted, what it stands in */
	bool is_quoted;
};

typedef ARRAY(struct allowance *) allowance_list;

/* A zeroed one is empty. */
struct allowances {
	allowance_list all; /* in the order they were read */
	ARRAY(struct allow_problem) problems;

	allowance_list globs;
	struct keyset names;
	allowance_list by_name; /* for each of names, the last that was read */
	struct arena arena;
};

/* Adds the blocks of a commit message or a file, whose size bytes are followed by a NUL. What is kept is
 * copied. A block that is malformed or only quoted becomes a problem. */
void allow_parse(struct allowances *set, const char *text, size_t size, const struct allow_source *source);

/* Refills ret with the allowances that name the series, whatever their direction and ceiling. The name of a
 * test covers its cases. former_name is one that it had before, which counts too; it may be NULL. */
void allow_find(const struct allowances *set, const struct series *series, const char *former_name,
		allowance_list *ret);

/* Whether the text came with the step: its newer commit has the text, and its older one has not. */
bool allow_came_with(const struct allow_source *source, struct allow_step step);

/* The rule: the block came with the step, has its direction, and has no ceiling under its change. */
bool allow_covers(const struct allow_block *block, struct allow_step step);

/* Blocks are NULL where there is none. */
struct allow_outcome {
	const struct allow_block *covering;    /* the first that covers the step */
	const struct allow_block *falls_short; /* the last that came with the step and does not cover it */
};

/* Applies the rule to what allow_find() gave, and marks each allowance that was used or fell short. */
struct allow_outcome allow_apply(const allowance_list *allowances, struct allow_step step);

void allow_free(struct allowances *set);
#define AUTO_ALLOWANCES __attribute__((cleanup(allow_free)))

/* A change to be allowed. Its series' way and env may be NULL, for all. */
struct allow_wish {
	struct series series;
	double change;
	bool is_drift;
	bool is_rate;
	const char *owner; /* of a case, its test; else NULL */
	size_t n_cases;    /* how many cases of that test have this metric, whether or not they changed */
};

/* Writes blocks that allow_parse() reads back as these series, each with a ceiling a little above its largest
 * change. They name no others, except that a test stands in for its cases where very many of them changed.
 * Sorts wishes. */
void allow_write(FILE *out, struct allow_wish *wishes, size_t count);

/* For the parser: indexes one name, which must live as long as the set. */
void allow_add(struct allowances *set, const struct allowance *allowance);
