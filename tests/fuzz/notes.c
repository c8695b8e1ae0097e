/* notes.c: the notes of refs/notes/perfward. What is read can be written back, and merging obeys its laws. */
#include <string.h>

#include "format/run_note.h"
#include "runs.h"

static void note_skip(void *context, size_t line, const char *cause)
{
	const struct trial *trial = context;
	REQUIRE(line > 0 && *cause);
	fprintf(trial->found, "%zu: %s\n", line, cause);
}

static int take_run(void *context, const struct run *run, struct diag *diag)
{
	const struct trial *trial = context;
	TRY(run_describe(trial->found, run, diag));
	if (!trial->round_trips)
		return 0;

	AUTO_DRAFT struct draft note = { 0 }, before = { 0 }, after = { 0 };
	REQUIRE(run_describe(draft_begin(&before), run, diag) == 0);
	run_note_write(draft_begin(&note), run);
	draft_end(&note);
	struct run_note_reader reader = { run->revision.commit, { run_describe, draft_begin(&after) } };
	REQUIRE(run_note_read((struct note_text){ note.text, note.size }, &reader, diag) == 0);
	require_same(&before, &after);
	return 0;
}

static struct note_text merge(struct note_text a, struct note_text b, struct draft *draft)
{
	run_note_merge(a, b, draft_begin(draft));
	draft_end(draft);
	return (struct note_text){ draft->text, draft->size };
}

static bool equal(struct note_text a, struct note_text b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

int try_notes(const struct trial *trial, struct diag *diag)
{
	struct run_note_reader reader = { DEFAULT_LABEL, { take_run, (void *)trial }, note_skip };
	TRY(run_note_read((struct note_text){ trial->bytes, trial->size }, &reader, diag));

	struct note_text ours = { trial->bytes, trial->size / 2 };
	struct note_text theirs = { trial->bytes + ours.size, trial->size - ours.size };
	if (trial->round_trips) {
		AUTO_DRAFT struct draft forth = { 0 }, back = { 0 }, again = { 0 };
		struct note_text both = merge(ours, theirs, &forth);
		REQUIRE(equal(both, merge(theirs, ours, &back)) && equal(both, merge(both, ours, &again)));
	}
	run_note_merge(ours, theirs, trial->found);
	return 0;
}
