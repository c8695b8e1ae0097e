/* merge.c: reads every report, leaves out those of other commits, looks for gaps among the shards, and joins
 * what is left. The reports may be a fork's, so no advice is passed on as they gave it: the allowance is
 * written anew from the results, and the command must be a plain call of explain. */
#include "judge/merge.h"

#include <fts.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "display/human.h"
#include "input/lines.h"
#include "judge/judging.h"
#include "report/read.h"
#include "util/file.h"
#include "util/shell.h"
#include "util/text.h"

#define SHORT(commit) human_commit_length(commit), (commit)

enum {
	MOST_REPORTS = 1000,
	MOST_SHARDS_NAMED = 20,
};

struct part {
	const char *name; /* of its file */
	struct judgement judgement;
	int shard, n_shards; /* 0 if the suite was not split */
	bool is_left_out;
	bool is_counted; /* among the shards of one split */
};

struct merging {
	struct judgement *whole;
	ARRAY(struct part) parts;
	size_t n_tried, bytes_left;
	struct diag flaw; /* the first */
};

static void merging_free(struct merging *merging)
{
	ARRAY_FOREACH(part, &merging->parts)
		judgement_free(&part->judgement);
	array_free(&merging->parts);
}

/* Says why the whole cannot pass. */
static void add_flaw(struct merging *merging, const char *kind, const struct diag *flaw)
{
	judgement_warn(merging->whole, kind, *flaw->hint ? flaw->hint : NULL, "%s", flaw->cause);
	if (!*merging->flaw.cause)
		merging->flaw = *flaw;
}

#define FLAW(merging, kind, ...)                 \
	do {                                     \
		struct diag flaw_;               \
		diag_set(&flaw_, __VA_ARGS__);   \
		add_flaw(merging, kind, &flaw_); \
	} while (0)

static int read_shard(struct part *part, struct diag *diag)
{
	const char *text = part->judgement.shard;
	if (!text)
		return 0;
	char *end;
	unsigned long shard = strtoul(text, &end, 10),
		      n_shards = *end == '/' ? strtoul(end + 1, &end, 10) : 0;
	if (*end || shard < 1 || shard > n_shards || n_shards > MOST_REPORTS)
		return diag_fail(diag, -EINVAL, NULL, "%s: the shard '%.40s' is not I/N with N up to %d",
				 part->name, text, MOST_REPORTS);
	part->shard = (int)shard;
	part->n_shards = (int)n_shards;
	return 0;
}

static int count_report(struct merging *merging, const char *name, struct diag *diag)
{
	if (++merging->n_tried > MOST_REPORTS)
		return diag_fail(diag, -E2BIG, NULL, "%s: there are more reports than the limit of %d", name,
				 MOST_REPORTS);
	return 0;
}

static int read_file(struct merging *merging, const char *path, const char *name, struct diag *diag)
{
	AUTO_FCLOSE FILE *in = NULL;
	AUTO_FREE char *bytes = NULL;
	struct report_source source = { .name = name };
	struct stat status;

	TRY(count_report(merging, name, diag));
	TRY(open_input(path, &in, diag));
	bool is_large = fstat(fileno(in), &status) == 0 && (size_t)status.st_size > merging->bytes_left;
	int more = is_large ? -EFBIG
			    : file_read_fd(fileno(in), name, merging->bytes_left, &bytes, &source.size, diag);
	if (more == -EFBIG)
		diag_set(diag, NULL, "%s: the reports are over the limit of %d MiB", name,
			 REPORT_MAX_BYTES >> 20);
	TRY(more);
	merging->bytes_left -= source.size;
	source.bytes = bytes;

	for (;;) {
		ARRAY_PUSH(&merging->parts, ((struct part){ .name = name, .is_left_out = true }));
		struct part *part = &merging->parts.items[merging->parts.count - 1];
		TRY(more = report_read(&source, &part->judgement, diag));
		TRY(read_shard(part, diag));
		part->is_left_out = false;
		if (!more)
			return 0;
		TRY(count_report(merging, name, diag));
	}
}

static void add_file(struct merging *merging, const char *path, const char *name)
{
	struct diag flaw = { 0 };
	if (merging->n_tried <= MOST_REPORTS &&
	    read_file(merging, path, arena_strdup(&merging->whole->arena, name), &flaw) < 0)
		add_flaw(merging, "unreadable-report", &flaw);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A link is not followed, since whoever filled the folder could otherwise have any file quoted. */
static void add_folder(struct merging *merging, const char *folder)
{
	size_t before = merging->n_tried;
	FTS *walk = MEMORY_CHECK(fts_open((char *const *)WORDS(folder),
					  FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries));
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		const char *name = entry->fts_path + strlen(folder);
		name += strspn(name, "/");
		if (entry->fts_errno)
			FLAW(merging, "unreadable-report", NULL, "cannot read '%s': %s", entry->fts_path,
			     strerror(entry->fts_errno));
		else if (!text_ends_with(name, ".json") || S_ISDIR(entry->fts_statp->st_mode))
			continue;
		else if (entry->fts_info == FTS_F)
			add_file(merging, entry->fts_path, name);
		else
			FLAW(merging, "unreadable-report", NULL, "%s: it is not a regular file", name);
	}
	fts_close(walk);
	if (merging->n_tried == before)
		FLAW(merging, "missing-report", "see why the gate wrote none, or why it was not handed on",
		     "there is no JSON report in '%s'", folder);
}

static const char *commit_of(const struct part *part)
{
	return part->judgement.commit ?: DEFAULT_LABEL;
}

static bool is_among(const char *const *names, const char *name)
{
	for (; *names; names++)
		if (text_equal(*names, name))
			return true;
	return false;
}

static const char *choose_commit(const struct merging *merging, const char *const *commits)
{
	const char *chosen = *commits;
	size_t most = 0;
	ARRAY_FOREACH(part, &merging->parts) {
		size_t count = 0;
		if (part->is_left_out || (*commits && !is_among(commits, commit_of(part))))
			continue;
		ARRAY_FOREACH(other, &merging->parts)
			count += !other->is_left_out && text_equal(commit_of(part), commit_of(other));
		if (count > most) {
			most = count;
			chosen = commit_of(part);
		}
	}
	return chosen;
}

static void leave_out_other_commits(struct merging *merging, const char *const *commits)
{
	const char *commit = choose_commit(merging, commits);
	merging->whole->commit = commit;
	arena_keep(&merging->whole->arena, &merging->whole->commit);

	ARRAY_FOREACH(part, &merging->parts) {
		if (part->is_left_out || text_equal(commit_of(part), commit))
			continue;
		part->is_left_out = true;
		FLAW(merging, "other-commit", "run all jobs again, on one commit",
		     "%s is left out: it is of %.*s, and not of %.*s", part->name, SHORT(commit_of(part)),
		     SHORT(commit));
	}
}

/* NULL if it has no series. */
static const char *env_of(const struct part *part)
{
	return part->judgement.results.count > 0 ? part->judgement.results.items[0].series.env : NULL;
}

/* Counts the shards of part's split that are of that env, or else have got no test. A suite may have been
 * split once for each of several envs. A shard without tests does not say for which, so it counts for just
 * one. */
static void count_shards(struct merging *merging, const struct part *part, const char *env, bool *is_there)
{
	ARRAY_FOREACH(other, &merging->parts)
		if (!other->is_left_out && !other->is_counted && other->n_shards == part->n_shards &&
		    text_equal(env_of(other), env) && (env || !is_there[other->shard]))
			other->is_counted = is_there[other->shard] = true;
}

static void check_split(struct merging *merging, const struct part *part)
{
	bool is_there[MOST_REPORTS + 1] = { 0 };
	const char *env = env_of(part);

	count_shards(merging, part, env, is_there);
	count_shards(merging, part, NULL, is_there);

	AUTO_TEXT_BUFFER struct text_buffer list = { 0 };
	FILE *out = text_buffer_open(&list);
	size_t missing = 0;
	for (int shard = 1; shard <= part->n_shards; shard++)
		if (!is_there[shard] && ++missing <= MOST_SHARDS_NAMED)
			fprintf(out, "%s%d", missing > 1 ? ", " : "", shard);
	if (missing > 0)
		FLAW(merging, "missing-report", "see why those jobs wrote none, and run them again",
		     "there is no report of shard%s %s%s of %d%s%s", text_plural(missing),
		     text_buffer_flush(&list), missing > MOST_SHARDS_NAMED ? ", …" : "", part->n_shards,
		     env ? ", in env " : "", env ?: "");
}

static bool is_split_checked(const struct merging *merging, const struct part *part)
{
	ARRAY_FOREACH(other, &merging->parts)
		if (other->is_counted && other->n_shards == part->n_shards)
			return true;
	return false;
}

static bool has_value(const struct judgement *judgement)
{
	ARRAY_FOREACH(result, &judgement->results)
		if (!isnan(result->actual))
			return true;
	return false;
}

static bool has_failure(const struct judgement *judgement)
{
	ARRAY_FOREACH(result, &judgement->results)
		if (!result->pass)
			return true;
	return false;
}

static void check_part(struct merging *merging, const struct part *part)
{
	const struct judgement *judgement = &part->judgement;
	struct judgement *whole = merging->whole;
	bool got_no_test = part->n_shards > 1 && judgement->results.count == 0 && judgement->pass;

	if (judgement->trouble)
		judgement_warn(whole, "gate-failed", "see the log of its job", "the gate of %s failed: %s",
			       part->name, judgement->trouble);
	if (judgement->nothing_measured || !(got_no_test || has_value(judgement) || has_failure(judgement)))
		FLAW(merging, "nothing-measured", NULL, "%s has measured nothing", part->name);
	if (env_of(part) && !part->is_counted)
		check_split(merging, part);
	if (!whole->base_why) {
		whole->base = judgement->base;
		whole->base_why = judgement->base_why;
	}
	if (whole->base && judgement->base && !text_equal(whole->base, judgement->base))
		judgement_warn(whole, "other-base", NULL, "%s was judged against %.*s, and not against %.*s",
			       part->name, SHORT(judgement->base), SHORT(whole->base));
}

/* Of two results for one series, the one that is kept comes first. */
static int compare_results(const void *left, const void *right)
{
	const struct result *a = left, *b = right;
	return series_compare(a, b) ?: a->pass - b->pass ?: (bool)isnan(a->actual) - (bool)isnan(b->actual);
}

static void drop_repeated_series(struct judgement *whole)
{
	size_t kept = 0;
	ARRAY_SORT(&whole->results, compare_results);
	ARRAY_FOREACH(result, &whole->results)
		if (kept == 0 || series_compare(result, &whole->results.items[kept - 1]) != 0)
			whole->results.items[kept++] = *result;
	whole->results.count = kept;
}

/* The part's memory becomes the whole's. */
static void join(struct judgement *whole, struct judgement *part, struct keyset *notices)
{
	whole->expected_label = whole->expected_label ?: part->expected_label;
	whole->actual_label = whole->actual_label ?: part->actual_label;
	whole->modified |= part->modified;
	whole->pass &= part->pass && !part->trouble;
	ARRAY_FOREACH(result, &part->results)
		ARRAY_PUSH(&whole->results, *result);
	ARRAY_FOREACH(notice, &part->notices)
		if (!text_equal(notice->kind, "empty-shard") && keyset_add(notices, notice->text, NULL))
			ARRAY_PUSH(&whole->notices, *notice);
	arena_adopt(&whole->arena, &part->arena);
}

static bool is_call_of_explain(const char *line)
{
	return line && text_after_prefix(line, "perfward explain ") && shell_is_plain(line) &&
	       !strchr(line, '\n');
}

static void advise(struct merging *merging)
{
	struct judgement *whole = merging->whole;
	bool wants_allowance = false;
	double worst = -1;

	ARRAY_FOREACH(part, &merging->parts) {
		if (part->is_left_out)
			continue;
		wants_allowance |= part->judgement.allowance != NULL;
		if (!is_call_of_explain(part->judgement.explain_command))
			continue;
		ARRAY_FOREACH(result, &part->judgement.results) {
			double size = fmax(fabs(result_deviation(result)), 0);
			if (!result->pass && size > worst) {
				worst = size;
				whole->explain_command = part->judgement.explain_command;
			}
		}
	}
	if (wants_allowance && whole->results.count > 0)
		judgement_advise_allowance(whole, true, false);
}

int merge_reports(const struct merge_options *options, struct judgement *ret, struct diag *diag)
{
	AUTO(merging_free) struct merging merging = { .whole = ret, .bytes_left = REPORT_MAX_BYTES };
	AUTO_KEYSET struct keyset notices = { 0 };

	for (const char *const *path = options->paths; *path; path++) {
		struct stat status;
		if (stat(*path, &status) == 0 && S_ISDIR(status.st_mode))
			add_folder(&merging, *path);
		else
			add_file(&merging, *path, input_name(*path));
	}
	if (merging.n_tried < (size_t)options->least_reports)
		FLAW(&merging, "missing-report", "see why the other jobs wrote none, and run them again",
		     "only %zu of %d reports came", merging.n_tried, options->least_reports);
	leave_out_other_commits(&merging, options->commits);

	ARRAY_FOREACH(part, &merging.parts)
		if (!part->is_left_out)
			check_part(&merging, part);
	ARRAY_FOREACH(part, &merging.parts)
		if (!part->is_left_out && !is_split_checked(&merging, part))
			check_split(&merging, part);

	ret->pass = true;
	ARRAY_FOREACH(part, &merging.parts)
		if (!part->is_left_out)
			join(ret, &part->judgement, &notices);
	drop_repeated_series(ret);
	advise(&merging);

	ret->nothing_measured = !has_value(ret) && !has_failure(ret);
	if (ret->nothing_measured && !*merging.flaw.cause)
		FLAW(&merging, "nothing-measured", NULL, "no report has measured anything");
	if (!*merging.flaw.cause)
		return 0;
	ret->pass = false;
	*diag = merging.flaw;
	return -ENODATA;
}
