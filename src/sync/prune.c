#include "sync/prune.h"

#include "display/human.h"
#include "model/unit.h"
#include "store/revisions.h"
#include "store/scan.h"
#include "sync/retention.h"
#include "util/text.h"

static const char *const reasons[N_PRUNE_FATES] = {
	[PRUNE_IN_USE] = "in use by a branch, tag or worktree",
	[PRUNE_RECENT] = "among the newest (--keep)",
	[PRUNE_OFF_BRANCH] = "on no branch, but not yet old (--days) or not known to this clone",
	[PRUNE_SAMPLED] = "as a sample of old history (--every)",
};

/* Counts the runs that go. A revision that was measured again since the plan was made stays. */
static int drop_revisions(struct store *store, struct prune_plan *plan, bool dry_run, int64_t *ret_runs,
			  struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	for (size_t i = 0; i < plan->revisions.count; i++) {
		struct stored_revision now;
		int64_t runs = 0;
		if (plan->fates[i] != PRUNE_DROPPED)
			continue;
		TRY(store_find_revision(store, &plan->revisions.items[i].revision, &arena, &now, diag));
		if (now.generation != plan->revisions.items[i].generation) {
			plan->fates[i] = PRUNE_RECENT;
			continue;
		}
		TRY(store_count_runs(store, now.id, &runs, diag));
		*ret_runs += runs;
		if (!dry_run)
			TRY(store_drop_revision(store, now.id, diag));
	}
	return 0;
}

static void write_plan(const struct prune_plan *plan, bool dry_run, int64_t runs, FILE *out)
{
	size_t counts[N_PRUNE_FATES] = { 0 };
	for (size_t i = 0; i < plan->revisions.count; i++) {
		const struct revision *revision = &plan->revisions.items[i].revision;
		counts[plan->fates[i]]++;
		if (dry_run && plan->fates[i] == PRUNE_DROPPED) {
			fputs("would drop ", out);
			text_write_safe(out, revision->commit);
			fputs(revision->changes ? " with modified files\n" : "\n", out);
		}
	}

	fprintf(out, "%s %s run%s on %s of %s commit%s.\n", dry_run ? "Would drop" : "Dropped",
		HUMAN_COUNT(runs), text_plural(runs), HUMAN_COUNT(counts[PRUNE_DROPPED]),
		HUMAN_COUNT(plan->revisions.count), text_plural(plan->revisions.count));
	for (size_t fate = N_PRUNE_FATES - 1; fate > PRUNE_DROPPED; fate--)
		if (counts[fate] > 0)
			fprintf(out, "%7s kept: %s\n", HUMAN_COUNT(counts[fate]), reasons[fate]);
}

static int give_space_back(struct store *store, int64_t bytes_before, FILE *out, struct diag *diag)
{
	struct store_summary after;
	char from[HUMAN_TEXT_MAX], to[HUMAN_TEXT_MAX];
	int result = store_compact(store, diag);
	if (result < 0) {
		diag_prefix(diag, "the runs were dropped, but the file could not be made smaller");
		if (result == -ENOSPC)
			diag_hint(diag,
				  "it takes room for a copy beside the store, and for another in TMPDIR");
		return result;
	}
	TRY(store_summarise(store, &after, diag));
	fprintf(out, "The store went from %s to %s.\n", human_quantity(from, bytes_before, UNIT_BYTES),
		human_quantity(to, after.bytes, UNIT_BYTES));
	return 0;
}

int prune(struct store *store, const struct git *git, const struct prune_options *options, FILE *out,
	  struct diag *diag)
{
	struct prune_options settled = *options;
	settled.keep = settled.keep ?: PRUNE_DEFAULT_KEEP;
	settled.every = settled.every ?: PRUNE_DEFAULT_EVERY;
	settled.days = settled.days ?: PRUNE_DEFAULT_DAYS;

	AUTO_ARENA struct arena arena = { 0 };
	struct prune_plan plan = { 0 };
	struct store_summary before;
	int64_t runs = 0;
	TRY(store_verify(store, diag));
	TRY(store_summarise(store, &before, diag));
	TRY(prune_plan_make(store, git, &settled, &arena, &plan, diag));

	TRY(options->dry_run ? store_begin_reading(store, diag) : store_begin(store, diag));
	TRY(store_end(store, drop_revisions(store, &plan, options->dry_run, &runs, diag), diag));
	write_plan(&plan, options->dry_run, runs, out);
	return runs > 0 && !options->dry_run ? give_space_back(store, before.bytes, out, diag) : 0;
}
