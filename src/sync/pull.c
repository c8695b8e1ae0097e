/* pull.c: reads only the notes whose blobs the store has no memo of. It commits every few megabytes, so that
 * a long first pull neither holds up other writers nor has to start again. */
#include "sync/pull.h"

#include "baseline/ancestry.h"
#include "git/history.h"
#include "git/shallow.h"
#include "store/revisions.h"
#include "store/scan.h"
#include "sync/exchange.h"
#include "util/term.h"
#include "util/text.h"

enum {
	BYTES_PER_TRANSACTION = 4 << 20,
	MOST_WARNINGS = 20
};

struct pulling {
	struct exchange *exchange;
	const struct notes_ref *ref;
	struct note_counts *counts;
	ARRAY(struct git_note) unread;
	const char *commit; /* of the note in hand */
	size_t bytes;       /* in the open transaction */
	struct progress progress;
};

static void pulling_free(struct pulling *pulling)
{
	array_free(&pulling->unread);
	progress_clear(&pulling->progress);
}

static int add_run(void *context, const struct run *run, struct diag *diag)
{
	struct pulling *pulling = context;
	if (run->revision.tree && !git_is_object_name(run->revision.tree))
		return diag_fail(diag, -EINVAL, NULL, "'%.70s' is not a tree's name", run->revision.tree);
	int added = store_add(pulling->exchange->store, run, STORE_AS_DATED, diag);
	pulling->counts->runs += added > 0;
	return added;
}

static void skip_line(void *context, size_t line, const char *cause)
{
	struct pulling *pulling = context;
	progress_clear(&pulling->progress);
	if (pulling->counts->skipped_lines++ < MOST_WARNINGS)
		diag_warn(NULL, "%s, note of %.*s:%zu: %s; the line is skipped", pulling->ref->name,
			  GIT_SHORT_LENGTH, pulling->commit, line, cause);
}

/* What came from a ref need not be offered to it again, unless runs of our own are waiting beside it. */
static int take_runs(struct pulling *pulling, struct note_text text, struct diag *diag)
{
	struct exchange *exchange = pulling->exchange;
	AUTO_ARENA struct arena arena = { 0 };
	struct revision revision = { .commit = pulling->commit };
	struct stored_revision stored;
	char stamp[STAMP_MAX];

	TRY(store_find_revision(exchange->store, &revision, &arena, &stored, diag));
	int all_sent = stored.id == 0 ? 1
				      : exchange_recalls(exchange, MEMO_SENT, pulling->ref, revision.commit,
							 exchange_stamp(stamp, &stored), diag);
	TRY(all_sent);
	TRY(run_note_read(text, &(struct run_note_reader){ revision.commit, { add_run, pulling }, skip_line },
			  diag));
	if (!all_sent)
		return 0;
	TRY(store_find_revision(exchange->store, &revision, &arena, &stored, diag));
	return exchange_remember(exchange, MEMO_SENT, pulling->ref, revision.commit,
				 exchange_stamp(stamp, &stored), diag);
}

/* A note's runs and the memo that it was read are in one transaction. */
static int take_note(void *context, const struct git_note *note, const char *bytes, size_t size,
		     struct diag *diag)
{
	struct pulling *pulling = context;
	struct exchange *exchange = pulling->exchange;
	struct note_counts *counts = pulling->counts, before = *counts;
	struct note_text text = { bytes, size };

	pulling->commit = note->commit;
	progress_show(&pulling->progress, note - pulling->unread.items, pulling->unread.count,
		      "reading notes");
	if (pulling->ref->channel == CHANNEL_RUNS)
		TRY(take_runs(pulling, text, diag));
	else
		TRY(ghc_note_take(exchange->store, pulling->ref, note, text, counts, diag));
	counts->commits += counts->runs > before.runs;
	TRY(exchange_remember(exchange, MEMO_READ, pulling->ref, note->commit, note->blob, diag));
	if (counts->skipped_lines == before.skipped_lines)
		TRY(exchange_remember(exchange, MEMO_WHOLE, pulling->ref, note->commit, note->blob, diag));

	pulling->bytes += size;
	if (pulling->bytes < BYTES_PER_TRANSACTION)
		return 0;
	pulling->bytes = 0;
	TRY(store_commit(exchange->store, diag));
	return store_begin(exchange->store, diag);
}

static int take_unread(struct pulling *pulling, const struct git_notes *notes, struct diag *diag)
{
	struct exchange *exchange = pulling->exchange;
	ARRAY_FOREACH(note, &notes->doubles)
		ARRAY_PUSH(&pulling->unread, *note);
	ARRAY_FOREACH(note, &notes->list) {
		int known =
			exchange_recalls(exchange, MEMO_READ, pulling->ref, note->commit, note->blob, diag);
		TRY(known);
		if (!known)
			ARRAY_PUSH(&pulling->unread, *note);
	}
	TRY(git_notes_read(exchange->git, pulling->unread.items, pulling->unread.count, take_note, pulling,
			   diag));
	return exchange_remember(exchange, MEMO_READ, pulling->ref, NULL, pulling->ref->tip, diag);
}

int pull_ref(struct exchange *exchange, const struct notes_ref *ref, struct note_counts *counts,
	     struct diag *diag)
{
	int known = !ref->tip ? 1 : exchange_recalls(exchange, MEMO_READ, ref, NULL, ref->tip, diag);
	if (known != 0)
		return known;

	AUTO_GIT_NOTES struct git_notes notes = { 0 };
	AUTO(pulling_free) struct pulling pulling = { .exchange = exchange, .ref = ref, .counts = counts };
	TRY(git_notes_list(exchange->git, ref->tip, &notes, diag));
	TRY(store_begin(exchange->store, diag));
	return store_end(exchange->store, take_unread(&pulling, &notes, diag), diag);
}

static bool has_notes(const struct notes_ref *refs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (refs[i].tip)
			return true;
	return false;
}

static void tell(FILE *out, const char *source, const struct note_counts *counts)
{
	if (counts->runs == 0)
		fputs("Nothing new in ", out);
	else
		fprintf(out, "Pulled %zu run%s on %zu commit%s from ", counts->runs,
			text_plural(counts->runs), counts->commits, text_plural(counts->commits));
	text_write_safe(out, source);
	if (counts->skipped_lines > 0)
		fprintf(out, "; skipped %zu bad line%s", counts->skipped_lines,
			text_plural(counts->skipped_lines));
	fputs(".\n", out);
}

int pull(const struct project *project, const struct pull_options *options, FILE *out, struct diag *diag)
{
	AUTO_EXCHANGE struct exchange exchange = { 0 };
	size_t n_channels = options->no_ghc ? CHANNEL_RUNS + 1 : N_CHANNELS;

	TRY(exchange_open(&exchange, project, diag));
	int connected = exchange_connect(&exchange, options->remote ?: GIT_DEFAULT_REMOTE, diag);
	if (connected == -ENOENT && !options->remote) {
		TRY(exchange_read_tips(&exchange, diag));
		TRY(has_notes(exchange.ours, n_channels) ? 0 : connected);
	} else {
		TRY(connected);
		TRY(exchange_fetch(&exchange, !options->no_ghc, diag));
	}

	struct note_counts theirs = { 0 }, ours = { 0 };
	TRY(store_open(project->store_path, STORE_WRITE, &exchange.store, diag));
	for (size_t i = 0; i < n_channels; i++) {
		TRY(pull_ref(&exchange, &exchange.theirs[i], &theirs, diag));
		TRY(pull_ref(&exchange, &exchange.ours[i], &ours, diag));
	}

	if (has_notes(exchange.theirs, n_channels)) {
		tell(out, exchange.remote.shown, &theirs);
	} else if (connected == 0) {
		text_write_safe(out, exchange.remote.shown);
		fputs(" has no notes yet; 'perfward push' writes the first.\n", out);
	}
	if (has_notes(exchange.ours, n_channels))
		tell(out, "this clone's notes", &ours);
	return 0;
}

/* The notes may have a repository of their own, and then the code is origin's. */
static int open_code_remote(const struct git *git, const char *remote, struct arena *arena,
			    struct git_remote *ret, struct diag *diag)
{
	int result = git_remote_open(git, GIT_DEFAULT_REMOTE, arena, ret, diag);
	return result == -ENOENT && remote ? git_remote_open(git, remote, arena, ret, diag) : result;
}

int pull_history(const struct project *project, const char *remote, const char *const *tips, size_t count,
		 struct diag *diag)
{
	/* For its lock: git moves the edge for one fetch at a time. */
	AUTO_EXCHANGE struct exchange exchange = { 0 };
	TRY(exchange_open(&exchange, project, diag));
	if (!git_is_shallow(exchange.git))
		return 0;
	TRY(open_code_remote(exchange.git, remote, &exchange.arena, &exchange.remote, diag));
	int result = git_deepen(&exchange.remote, tips, count, diag);
	if (result < 0)
		diag_prefix(diag, "deepening this shallow clone");
	return result;
}

int pull_commit(struct project *project, const char *remote, const char *rev, struct diag *diag)
{
	struct revision revision;
	TRY(project_revision(project, diag));
	if (!rev || !project->git || !git_is_shallow(project->git) ||
	    git_resolve(project->git, rev, &project->arena, &revision, diag) == 0)
		return 0;
	if (!git_is_object_name(rev))
		return pull_history(project, remote, WORDS(project->revision.commit), BASELINE_DEFAULT_DEPTH,
				    diag);

	AUTO_EXCHANGE struct exchange exchange = { 0 };
	TRY(exchange_open(&exchange, project, diag));
	TRY(open_code_remote(exchange.git, remote, &exchange.arena, &exchange.remote, diag));
	return git_remote_fetch(&exchange.remote, WORDS("--depth=1"), WORDS(rev), diag);
}
