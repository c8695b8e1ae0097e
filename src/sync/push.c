/* push.c: adds the runs that are due to the notes at the remote's tip, commits that, and pushes. If another
 * writer came between, it fetches and builds the commit again. */
#include "sync/push.h"

#include <inttypes.h>
#include <string.h>

#include "git/history.h"
#include "store/revisions.h"
#include "store/scan.h"
#include "sync/exchange.h"
#include "util/clock.h"
#include "util/text.h"

enum {
	MOST_TRIES = 100, /* each that is lost was won by another writer */
	MOST_STALLS = 6,  /* lost tries in a row that nobody won */
	FIRST_PAUSE_MS = 50,
	MOST_DOUBLINGS = 6
};

/* The push of one ref. */
struct pushing {
	struct exchange *exchange;
	const struct push_options *options;
	const struct notes_ref *ref;
	ARRAY(struct stored_revision) due; /* the commits that may have runs which the ref lacks */
	size_t n_private;                  /* labels, and revisions with modified files */

	/* Of the current try, which builds on the remote's tip. */
	ARRAY(struct git_note) notes; /* indexed like due */
	struct git_notes_draft draft;
	struct note_counts counts;
	size_t n_trimmed;
};

/* The runs of one commit that its note lacks. */
struct addition {
	const char *tree;
	struct keyset present;
	struct text_buffer lines;
	struct note_counts *counts;
};

static void pushing_free(struct pushing *pushing)
{
	array_free(&pushing->due);
	array_free(&pushing->notes);
	git_notes_draft_free(&pushing->draft);
}

static void addition_free(struct addition *addition)
{
	keyset_free(&addition->present);
	text_buffer_free(&addition->lines);
}

/* Returns 1 if the run was not present. Lines cannot be compared, as an import has another time in each
 * store. */
static int mark_present(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct addition *addition = context;
	AUTO_FREE char *key = text_printf("%" PRIx64 " %zu %zu %s%s%s", run->id, strlen(run->env),
					  strlen(run->way), run->env, run->way, run->test);
	return keyset_add(&addition->present, key, NULL);
}

static int add_if_absent(void *context, const struct run *stored, struct diag *diag)
{
	struct addition *addition = context;
	int absent = run_is_from_ghc(stored) ? 0 : mark_present(addition, stored, diag);
	if (absent <= 0)
		return absent;

	struct run run = *stored;
	run.revision.tree = addition->tree;
	run_note_write(addition->lines.stream, &run);
	addition->counts->runs++;
	return 0;
}

static int extend_note(struct store *store, const struct revision *revision, struct note_text old, FILE *out,
		       struct note_counts *counts, struct diag *diag)
{
	AUTO(addition_free) struct addition addition = { .tree = revision->tree, .counts = counts };
	struct run_filter filter = { .commit = revision->commit, .unmodified_only = true };

	TRY(run_note_read(old, &(struct run_note_reader){ revision->commit, { mark_present, &addition } },
			  diag));
	text_buffer_open(&addition.lines);
	TRY(store_each_run(store, &filter, &(struct run_sink){ add_if_absent, &addition }, diag));
	text_buffer_flush(&addition.lines);
	run_note_merge(old, (struct note_text){ addition.lines.bytes, addition.lines.size }, out);
	return 0;
}

static int draft_note(void *context, const struct git_note *note, const char *bytes, size_t size,
		      struct diag *diag)
{
	struct pushing *pushing = context;
	struct store *store = pushing->exchange->store;
	const struct revision *revision = &pushing->due.items[note - pushing->notes.items].revision;
	struct note_text old = { bytes, size };
	size_t runs_before = pushing->counts.runs;
	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };

	text_buffer_open(&text);
	if (pushing->ref->channel == CHANNEL_RUNS)
		TRY(extend_note(store, revision, old, text.stream, &pushing->counts, diag));
	else
		TRY(ghc_note_extend(store, revision->commit, old, text.stream, &pushing->counts, diag));
	text_buffer_flush(&text);

	if (pushing->counts.runs > runs_before) {
		git_notes_draft_set(&pushing->draft, note, text.bytes, text.size);
		pushing->counts.commits++;
	}
	return 0;
}

/* A note that has grown since it was read, or that could not be read whole, stays. */
static int draft_trim(struct pushing *pushing, const struct git_notes *notes, struct diag *diag)
{
	ARRAY_FOREACH(note, &notes->list) {
		AUTO_ARENA struct arena arena = { 0 };
		struct stored_revision stored;
		int was_read = exchange_recalls(pushing->exchange, MEMO_WHOLE, pushing->ref, note->commit,
						note->blob, diag);
		TRY(was_read);
		TRY(store_find_revision(pushing->exchange->store,
					&(struct revision){ .commit = note->commit }, &arena, &stored, diag));
		if (was_read && stored.id == 0) {
			git_notes_draft_remove(&pushing->draft, note);
			pushing->n_trimmed++;
		}
	}
	return 0;
}

/* Moves our copy of the ref to a new commit. Returns 1, or 0 if there is nothing to change. */
static int commit_notes(struct pushing *pushing, struct diag *diag)
{
	struct exchange *exchange = pushing->exchange;
	const struct notes_ref *ref = pushing->ref;
	AUTO_GIT_NOTES struct git_notes notes = { 0 };

	pushing->counts = (struct note_counts){ 0 };
	pushing->n_trimmed = pushing->notes.count = 0;
	git_notes_draft_free(&pushing->draft);
	TRY(git_notes_list(exchange->git, ref->tip, &notes, diag));
	ARRAY_FOREACH(due, &pushing->due)
		ARRAY_PUSH(&pushing->notes, git_notes_find(&notes, due->revision.commit));

	TRY(git_notes_draft_open(&pushing->draft, exchange->folder, ref->copy, ref->tip, diag));
	TRY(git_notes_read(exchange->git, pushing->notes.items, pushing->notes.count, draft_note, pushing,
			   diag));
	if (pushing->options->trim && ref->channel == CHANNEL_RUNS)
		TRY(draft_trim(pushing, &notes, diag));
	if (pushing->draft.n_changes == 0)
		return 0;
	TRY(git_notes_draft_commit(&pushing->draft, exchange->git, diag));
	return 1;
}

/* For a random part of a span that doubles, so that writers who collided once do not again. */
static void back_off(int tries)
{
	uint64_t span_ms = (uint64_t)FIRST_PAUSE_MS << (tries < MOST_DOUBLINGS ? tries : MOST_DOUBLINGS);
	usleep(clock_monotonic_ns() % (span_ms * 1000));
}

static int send_notes(struct pushing *pushing, struct diag *diag)
{
	struct exchange *exchange = pushing->exchange;
	const struct notes_ref *ref = pushing->ref;

	for (int tries = 1, stalls = 0; tries <= MOST_TRIES && stalls < MOST_STALLS; tries++) {
		const char *base = ref->tip;
		int result = commit_notes(pushing, diag);
		if (result <= 0)
			return result;
		result = git_remote_push(&exchange->remote, ref->copy, ref->name, diag);
		if (result != -EAGAIN && result != -EACCES)
			return result;

		/* Servers word a lost race in many ways, so the proof of a refusal is a ref that has not
		 * moved. */
		back_off(tries);
		TRY(exchange_fetch(exchange, ref->channel != CHANNEL_RUNS, diag));
		stalls = text_equal(base, ref->tip) ? stalls + 1 : 0;
		if (result == -EACCES && stalls > 0)
			return PUSH_REFUSED;
	}
	diag_prefix(diag, "gave up after repeated attempts");
	diag_hint(diag, "the runs stay in the store: push again later. If the remote's pushurl is another "
			"repository, name that address");
	return -EAGAIN;
}

static int list_due(struct pushing *pushing, struct diag *diag)
{
	struct exchange *exchange = pushing->exchange;
	struct stored_revisions revisions = { 0 };
	char stamp[STAMP_MAX];

	TRY(store_list_revisions(exchange->store, &exchange->arena, &revisions, diag));
	ARRAY_FOREACH(stored, &revisions) {
		if (stored->revision.changes || !git_is_object_name(stored->revision.commit)) {
			pushing->n_private++;
			continue;
		}
		int sent = 0;
		if (pushing->ref->tip && !pushing->options->all)
			sent = exchange_recalls(exchange, MEMO_SENT, pushing->ref, stored->revision.commit,
						exchange_stamp(stamp, stored), diag);
		TRY(sent);
		if (!sent)
			ARRAY_PUSH(&pushing->due, *stored);
	}
	return 0;
}

/* A clone that lacks the commit can still apply the same-tree rule. */
static int find_trees(struct pushing *pushing, struct diag *diag)
{
	struct exchange *exchange = pushing->exchange;
	AUTO_ARRAY ARRAY(struct revision) revisions = { 0 };

	ARRAY_FOREACH(due, &pushing->due)
		ARRAY_PUSH(&revisions, due->revision);
	TRY(git_find_trees(exchange->git, revisions.items, revisions.count, &exchange->arena, diag));
	for (size_t i = 0; i < revisions.count; i++)
		pushing->due.items[i].revision = revisions.items[i];
	return 0;
}

/* The stamps are from before the runs were read, so a run that came meanwhile is due next time. */
static int remember_sent(struct pushing *pushing, struct diag *diag)
{
	char stamp[STAMP_MAX];
	ARRAY_FOREACH(due, &pushing->due)
		TRY(exchange_remember(pushing->exchange, MEMO_SENT, pushing->ref, due->revision.commit,
				      exchange_stamp(stamp, due), diag));
	return 0;
}

static void tell(FILE *out, const struct pushing *pushing)
{
	const struct note_counts *counts = &pushing->counts;
	if (counts->runs == 0)
		fputs("Nothing new to push to ", out);
	else
		fprintf(out, "Pushed %zu run%s on %zu commit%s to ", counts->runs, text_plural(counts->runs),
			counts->commits, text_plural(counts->commits));
	text_write_safe(out, pushing->exchange->remote.shown);
	fprintf(out, " (%s)", pushing->ref->name);
	if (pushing->n_trimmed > 0)
		fprintf(out, "; trimmed %zu note%s", pushing->n_trimmed, text_plural(pushing->n_trimmed));
	if (counts->runs == 0 && pushing->n_private > 0)
		fputs("; runs on modified files and under labels stay here", out);
	fputs(".\n", out);
}

static int push_ref(struct exchange *exchange, enum channel channel, const struct push_options *options,
		    FILE *out, struct diag *diag)
{
	AUTO(pushing_free) struct pushing pushing = { exchange, options, &exchange->theirs[channel] };
	struct store *store = exchange->store;

	TRY(store_begin_reading(store, diag));
	TRY(store_end(store, list_due(&pushing, diag), diag));
	if (pushing.due.count > 0 || options->trim) {
		TRY(find_trees(&pushing, diag));
		TRY(send_notes(&pushing, diag));
		TRY(store_begin(store, diag));
		TRY(store_end(store, remember_sent(&pushing, diag), diag));
	}
	tell(out, &pushing);
	return 0;
}

int push(const struct project *project, const struct push_options *options, FILE *out, struct diag *diag)
{
	AUTO_EXCHANGE struct exchange exchange = { 0 };
	TRY(exchange_open(&exchange, project, diag));
	TRY(exchange_connect(&exchange, options->remote ?: GIT_DEFAULT_REMOTE, diag));
	TRY(store_open(project->store_path, STORE_WRITE, &exchange.store, diag));
	TRY(exchange_fetch(&exchange, options->ghc, diag));
	TRY(push_ref(&exchange, CHANNEL_RUNS, options, out, diag));
	if (!options->ghc)
		return 0;

	/* With the other writers' runs in the store, their lines are not mistaken for equal ones of ours. */
	struct note_counts pulled = { 0 };
	TRY(exchange_read_tips(&exchange, diag));
	TRY(pull_ref(&exchange, &exchange.theirs[CHANNEL_RUNS], &pulled, diag));
	bool is_ci = text_equal(options->ghc, channels[CHANNEL_GHC_CI].name);
	return push_ref(&exchange, is_ci ? CHANNEL_GHC_CI : CHANNEL_GHC, options, out, diag);
}
