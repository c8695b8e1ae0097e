/* notes.h: reads and writes any number of git notes, of any size, with one git process for each stage. The
 * commits that they are attached to need not be in the repository. */
#pragma once

#include <stdio.h>

#include "git/git.h"
#include "util/keyset.h"

struct git_note {
	const char *commit;
	const char *path; /* in the notes' tree; NULL for a note that is not there yet */
	const char *blob;
};

/* A zeroed one is empty. */
struct git_notes {
	ARRAY(struct git_note) list;
	struct keyset commits;          /* indexed like list */
	ARRAY(struct git_note) doubles; /* further notes of those commits, under other paths */
	struct arena arena;
};

/* Lists the notes at tip, a commit of a notes ref; there are none if it is NULL. */
int git_notes_list(const struct git *git, const char *tip, struct git_notes *ret, struct diag *diag);
struct git_note git_notes_find(const struct git_notes *notes, const char *commit);
void git_notes_free(struct git_notes *notes);
#define AUTO_GIT_NOTES __attribute__((cleanup(git_notes_free)))

/* Gets a note's text, which is empty if it has no blob. A negative result stops the reading. */
typedef int git_note_visitor(void *context, const struct git_note *note, const char *text, size_t size,
			     struct diag *diag);

/* Visits the notes in order, with one of them in memory at a time. */
int git_notes_read(const struct git *git, const struct git_note *notes, size_t count, git_note_visitor *visit,
		   void *context, struct diag *diag);

/* The changes that make one commit of a notes ref. Start from a zeroed one. */
struct git_notes_draft {
	FILE *stream;
	size_t n_changes;
};

/* parent is NULL for the first commit. The changes wait in a nameless file in folder. */
int git_notes_draft_open(struct git_notes_draft *draft, const char *folder, const char *ref,
			 const char *parent, struct diag *diag);
void git_notes_draft_set(struct git_notes_draft *draft, const struct git_note *note, const char *text,
			 size_t size);
void git_notes_draft_remove(struct git_notes_draft *draft, const struct git_note *note);

/* Makes the commit and points the ref at it, wherever that was. Needs no identity. */
int git_notes_draft_commit(struct git_notes_draft *draft, const struct git *git, struct diag *diag);
void git_notes_draft_free(struct git_notes_draft *draft);
