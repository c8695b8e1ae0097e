/* carried.c: carries a request's allowances to the trunk. A squash drops its description, and perhaps its
 * commit messages, so gate stores their blocks under the id of the request's change, and a commit that makes
 * the same change finds them there.
 *
 * Each text is stored as a run without readings, in an env of its own, with the text as its command. It then
 * travels wherever runs do, also through release 0.1.0. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "git/ancestors.h"
#include "git/change.h"
#include "git/span.h"
#include "judge/judging.h"
#include "util/clock.h"
#include "util/text.h"

#define CARRIED_ENV "(allowances)"

enum {
	/* A request that was rebased lands as several commits, so ranges up to this long are tried too. */
	LONGEST_RANGE = 20,
	MOST_WITH_RANGES = 10, /* of the newest commits end such ranges */
	MOST_COMMITS = 1000,
};

/* Where the blocks stood, which is their run's way. */
static const char *const places[] = { "description", "commit messages" };

static const char *name_of_change(uint64_t id, struct arena *arena)
{
	return arena_printf(arena, "change %016" PRIx64, id);
}

struct newest_text {
	struct store *store;
	struct arena *arena;
	const char *text;
	int64_t time_ms;
};

static int keep_if_newer(void *context, const struct test_runs *runs, struct diag *diag)
{
	struct newest_text *newest = context;
	const struct stored_run *run = &runs->runs[runs->count - 1];
	if (run->time_ms < newest->time_ms)
		return 0;
	newest->time_ms = run->time_ms;
	TRY(store_name_command(newest->store, run, &newest->text, diag));
	arena_keep(newest->arena, &newest->text);
	return 0;
}

static int scan_for_text(struct newest_text *newest, const char *change, const char *place, struct diag *diag)
{
	AUTO_ARRAY id_list revisions = { 0 };
	int64_t env, test;
	TRY(store_env_id(newest->store, CARRIED_ENV, &env, diag));
	TRY(store_test_id(newest->store, change, place, &test, diag));
	TRY(store_revisions_of_test(newest->store, env, test, &revisions, diag));
	ARRAY_FOREACH(revision, &revisions)
		TRY(store_scan(newest->store, (struct scan_range){ *revision, env, test, test }, NULL,
			       keep_if_newer, newest, diag));
	return 0;
}

/* Gives the text that was stored last for a change, or NULL. */
static int find_text(struct store *store, uint64_t id, const char *place, struct arena *arena,
		     const char **ret, struct diag *diag)
{
	struct newest_text newest = { store, arena };
	TRY(store_begin_reading(store, diag));
	TRY(store_end(store, scan_for_text(&newest, name_of_change(id, arena), place, diag), diag));
	*ret = newest.text;
	return 0;
}

/* Returns 1 if anything was ever carried, else 0. Most stores can so be spared the diffs. */
static int has_carried(struct store *store, struct diag *diag)
{
	int64_t env;
	TRY(store_env_id(store, CARRIED_ENV, &env, diag));
	return env != 0;
}

/* commits are first parents, newest first, and those before n_landed are looked for. The first of them has
 * the depth first_depth or, if that is ALLOW_NOW, they all come after the ancestry. */
static int read_for_commits(struct judging *judging, const struct git_commit *commits, size_t count,
			    size_t n_landed, ptrdiff_t first_depth, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_ARRAY ARRAY(struct git_change) changes = { 0 };
	AUTO_ARRAY ARRAY(size_t) ends = { 0 };

	for (size_t end = 0; end < MIN(n_landed, MOST_COMMITS); end++) {
		size_t longest = end < MOST_WITH_RANGES ? LONGEST_RANGE : 1;
		for (size_t start = end + 1; start < count; start++) {
			if (start - end > longest && !(end == 0 && start == n_landed))
				continue;
			ARRAY_PUSH(&changes, ((struct git_change){ commits[start].tree, commits[end].tree }));
			ARRAY_PUSH(&ends, end);
		}
	}
	TRY(git_identify_changes(judging->project->git, changes.items, changes.count, diag));

	for (size_t i = 0; i < changes.count * LENGTH(places); i++) {
		size_t end = ends.items[i / LENGTH(places)];
		const char *place = places[i % LENGTH(places)], *text;
		TRY(find_text(judging->values.store, changes.items[i / LENGTH(places)].id, place, &arena,
			      &text, diag));
		struct allow_source source = {
			.name = arena_printf(&arena, "the %s of the request behind %.*s", place,
					     GIT_SHORT_LENGTH, commits[end].name),
			.added_after = first_depth == ALLOW_NOW ? 0 : first_depth + (ptrdiff_t)end + 1,
			.is_carried = true,
		};
		if (text)
			allow_parse(&judging->allowances, text, strlen(text), &source);
	}
	return 0;
}

/* In a merge queue, and with --baseline, the ancestry starts before the commits that are judged. */
static int read_since_base(struct judging *judging, struct diag *diag)
{
	AUTO_HISTORY struct git_history history = { 0 };
	size_t n_landed = 0;
	TRY(git_first_parents(judging->project->git, judging->revision.commit, MOST_COMMITS, &history, diag));
	while (n_landed < history.commits.count &&
	       !text_equal(history.commits.items[n_landed].name, judging->base.commit))
		n_landed++;
	return read_for_commits(judging, history.commits.items, MIN(n_landed + 1, history.commits.count),
				n_landed, ALLOW_NOW, diag);
}

int judging_read_carried(struct judging *judging, size_t first, size_t last, struct diag *diag)
{
	const struct git_history *history = &judging->ancestry.history;
	int is_needed = has_carried(judging->values.store, diag);
	if (is_needed <= 0)
		return is_needed;

	/* A request is judged by what it says now, and not by what it once said. */
	if (judging->base.commit && !judging->base.is_request)
		TRY(read_since_base(judging, diag));
	if (judging->base.is_request && judging->ancestry.first > 0)
		first = MAX(first, judging->ancestry.first);
	if (first >= MIN(last, history->commits.count))
		return 0;
	return read_for_commits(judging, history->commits.items + first, history->commits.count - first,
				last - first, (ptrdiff_t)first, diag);
}

static const char *text_of_blocks(const struct allowances *set, struct arena *arena)
{
	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	const struct allow_block *written = NULL;
	text_buffer_open(&text);
	ARRAY_FOREACH(allowance, &set->all)
		if ((*allowance)->block != written)
			fprintf(text.stream, "%s\n\n", (written = (*allowance)->block)->text);
	return arena_strdup(arena, text_buffer_flush(&text));
}

/* An empty text withdraws the one before it. */
static int store_text(struct store *store, const struct revision *revision, uint64_t id, const char *place,
		      const struct allowances *set, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *stored, *text = text_of_blocks(set, &arena);
	TRY(find_text(store, id, place, &arena, &stored, diag));
	if (text_equal(stored ?: "", text))
		return 0;
	const struct run run = { .id = run_new_id(),
				 .revision = *revision,
				 .env = CARRIED_ENV,
				 .test = name_of_change(id, &arena),
				 .way = place,
				 .time_ms = clock_unix_ms(),
				 .command = text };
	return store_add(store, &run, STORE_AS_NEWEST, diag);
}

int check_carry_allowances(struct project *project, const struct check_options *options,
			   const struct judgement *judgement, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	bool is_needed = false;
	if (project->revision.changes)
		return 0;
	ARRAY_FOREACH(result, &judgement->results)
		is_needed |= result->allowed;
	TRY(store_open(project->store_path, STORE_WRITE, &store, diag));
	int may_withdraw = is_needed ? 1 : has_carried(store, diag);
	TRY(may_withdraw);
	if (!may_withdraw || !git_has_commit(project->git, options->base->commit))
		return 0;

	struct revision base, head;
	TRY(project_resolve(project, options->base->commit, &base, diag));
	TRY(project_resolve(project, project->revision.commit, &head, diag));
	struct git_change change = { base.tree, head.tree };
	TRY(git_identify_changes(project->git, &change, 1, diag));
	if (change.id == 0)
		return 0;

	AUTO_ALLOWANCES struct allowances described = { 0 };
	for (size_t i = 0; i < options->allow_files.count; i++)
		allow_parse(&described, options->allow_texts[i].bytes, options->allow_texts[i].size,
			    &(struct allow_source){ "" });
	if (options->allow_files.count > 0)
		TRY(store_text(store, &head, change.id, places[0], &described, diag));

	AUTO_GIT_TEXTS struct git_texts messages = { 0 };
	AUTO_ALLOWANCES struct allowances committed = { 0 };
	TRY(git_span_messages(project->git, &(struct git_span){ head.commit, &base.commit, 1 }, &messages,
			      diag));
	ARRAY_FOREACH(message, &messages.list)
		allow_parse(&committed, message->text, message->size, &(struct allow_source){ "" });
	return store_text(store, &head, change.id, places[1], &committed, diag);
}
