/* span.h: finds the texts in which allowances stand: the commit messages and the files under perf-allow/ that
 * came after a baseline. One query serves any number of baselines, with a fixed number of git calls. */
#pragma once

#include "git/git.h"
#include "util/array.h"

/* The commits that head has and the oldest of the baselines lacks. */
struct git_span {
	const char *head; /* a full object name, like the baselines */
	/* Newest first, each an ancestor of the one before; head need not descend from them. */
	const char *const *baselines;
	size_t n_baselines; /* with none, the span is head alone */
	bool checked_out;   /* head is known to be, which can spare git calls */
	bool removed_files; /* also give the files that were removed again */
};

struct git_text {
	const char *commit; /* whose message it is; NULL for a file */
	const char *path;   /* from the top of the work tree; NULL for a message */
	const char *text;
	size_t size;           /* a file may hold NULs */
	size_t first_baseline; /* it came after this one of the baselines, and so after all that follow it */
	bool removed;
	size_t removed_after; /* the newest of the baselines that still has a file that was removed */
};

/* A zeroed one is empty. */
struct git_texts {
	ARRAY(struct git_text) list;
	struct arena arena;
};

/* Adds the messages of the commits that head has and the oldest baseline lacks, merged side branches
 * included. One git call. */
int git_span_messages(const struct git *git, const struct git_span *span, struct git_texts *texts,
		      struct diag *diag);

/* Adds the regular files that were added under perf-allow/ after the oldest baseline, as they now read.
 * If head is checked out, those not committed yet count too. Renaming or editing an older file adds nothing.
 * Three git calls at most, and mostly none without the folder. */
int git_span_files(const struct git *git, const struct git_span *span, size_t max_bytes,
		   struct git_texts *texts, struct diag *diag);

void git_texts_free(struct git_texts *texts);
#define AUTO_GIT_TEXTS __attribute__((cleanup(git_texts_free)))
