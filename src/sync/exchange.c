/* exchange.c: fetches the remote's notes into refs of our own, so that the user's notes are never touched. A
 * lock file makes pushes and pulls in one repository take turns. */
#include "sync/exchange.h"

#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

#include "counter/counter.h"
#include "git/ancestors.h"
#include "util/file.h"
#include "util/text.h"

#define NOTES "refs/notes/"
#define COPIES "refs/perfward/" /* not under NOTES, where a push of all notes would take them along */

const struct channel_spec channels[N_CHANNELS] = {
	[CHANNEL_RUNS] = { "perfward", NULL },
	[CHANNEL_GHC] = { "perf", COUNTER_GHC },
	[CHANNEL_GHC_CI] = { "ci/perf", COUNTER_GHC_CI },
};

bool run_is_from_ghc(const struct run *run)
{
	return counter_is_ghc(run->counter);
}

int exchange_open(struct exchange *exchange, const struct project *project, struct diag *diag)
{
	if (!project->git)
		return diag_fail(diag, -EINVAL,
				 "outside git, 'perfward export' and 'perfward import' move runs",
				 "runs are pushed and pulled as git notes, and this is not a git repository");
	exchange->git = project->git;
	for (enum channel channel = 0; channel < N_CHANNELS; channel++) {
		const char *name = arena_printf(&exchange->arena, NOTES "%s", channels[channel].name);
		exchange->ours[channel] = (struct notes_ref){ channel, name, name };
		exchange->theirs[channel] = (struct notes_ref){ channel, name };
	}

	exchange->folder = arena_printf(&exchange->arena, "%s/perfward", project->git->common_dir);
	AUTO_FREE char *path = text_printf("%s/notes-lock", exchange->folder);
	TRY(file_make_dirs(exchange->folder, diag));
	exchange->lock = fopen(path, "ae");
	if (!exchange->lock || flock(fileno(exchange->lock), LOCK_EX) < 0)
		return diag_errno(diag, NULL, "cannot lock '%s'", path);
	return 0;
}

int exchange_connect(struct exchange *exchange, const char *remote, struct diag *diag)
{
	struct git_remote found;
	TRY(git_remote_open(exchange->git, remote, &exchange->arena, &found, diag));
	exchange->remote = found;

	for (struct notes_ref *ref = exchange->theirs; ref < exchange->theirs + N_CHANNELS; ref++) {
		ref->copy =
			arena_printf(&exchange->arena, COPIES "%s/%s", found.id, channels[ref->channel].name);
		/* Nobody else writes the copies, so a lock on one was left by a git that was killed. */
		AUTO_FREE char *stale = text_printf("%s/%s.lock", exchange->git->common_dir, ref->copy);
		unlink(stale);
	}
	return exchange_read_tips(exchange, diag);
}

int exchange_read_tips(struct exchange *exchange, struct diag *diag)
{
	AUTO_ARRAY git_refs refs = { 0 };
	TRY(git_list_refs(exchange->git, WORDS(NOTES, COPIES), &exchange->arena, &refs, diag));

	for (size_t i = 0; i < N_CHANNELS; i++) {
		exchange->ours[i].tip = exchange->theirs[i].tip = NULL;
		ARRAY_FOREACH(ref, &refs) {
			if (text_equal(ref->name, exchange->ours[i].copy))
				exchange->ours[i].tip = ref->commit;
			if (text_equal(ref->name, exchange->theirs[i].copy))
				exchange->theirs[i].tip = ref->commit;
		}
	}
	return 0;
}

int exchange_fetch(struct exchange *exchange, bool with_ghc, struct diag *diag)
{
	/* Patterns, since git fails on a plain name that the remote lacks. The second covers GHC's two. */
	AUTO_FREE char *runs = text_printf("+" NOTES "*perfward:" COPIES "%s/*perfward", exchange->remote.id);
	AUTO_FREE char *ghc = text_printf("+" NOTES "*perf:" COPIES "%s/*perf", exchange->remote.id);

	/* The newest commit has every note. Asking for it alone would make a whole clone shallow, though, and
	 * it fails if nothing matches. */
	const char *const *refspecs = WORDS(runs, with_ghc ? ghc : NULL);
	bool tip_only = !exchange->theirs[CHANNEL_RUNS].tip && git_is_shallow(exchange->git);
	struct diag ignored; /* diag may hold the reason why a push was refused */
	if (!tip_only || git_remote_fetch(&exchange->remote, WORDS("--prune", "--no-filter", "--depth=1"),
					  refspecs, &ignored) < 0)
		TRY(git_remote_fetch(&exchange->remote, WORDS("--prune", "--no-filter"), refspecs, diag));
	return exchange_read_tips(exchange, diag);
}

void exchange_close(struct exchange *exchange)
{
	store_closep(&exchange->store);
	fclosep(&exchange->lock);
	arena_free(&exchange->arena);
}

char *exchange_stamp(char buffer[STAMP_MAX], const struct stored_revision *revision)
{
	snprintf(buffer, STAMP_MAX, "%" PRId64 " %" PRId64, revision->generation, revision->newest_ms);
	return buffer;
}

enum {
	MEMO_KEY_MAX = 160
};

static char *memo_key(char key[MEMO_KEY_MAX], const char *memo, const struct notes_ref *ref,
		      const char *commit)
{
	snprintf(key, MEMO_KEY_MAX, "%s %s %s", memo, ref->copy, commit ?: "");
	return key;
}

int exchange_recalls(struct exchange *exchange, const char *memo, const struct notes_ref *ref,
		     const char *commit, const char *value, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	char key[MEMO_KEY_MAX];
	const char *known = NULL;
	TRY(store_get(exchange->store, memo_key(key, memo, ref, commit), &arena, &known, diag));
	return text_equal(known, value);
}

int exchange_remember(struct exchange *exchange, const char *memo, const struct notes_ref *ref,
		      const char *commit, const char *value, struct diag *diag)
{
	char key[MEMO_KEY_MAX];
	return store_set(exchange->store, memo_key(key, memo, ref, commit), value, diag);
}
