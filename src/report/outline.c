/* outline.c: the digest has the series worst first, so the first series of a test that turns up leads its
 * entry. The entries are then sorted, folded into one another's paragraphs, and given rows. */
#include "report/outline.h"

#include <stdint.h>

#include "report/blame.h"
#include "util/keyset.h"
#include "util/text.h"

enum {
	SMALL_SUITE = 10,        /* entries, all of which get a row */
	SMALL_COMPARISON = 30,   /* the same for compare */
	MOST_CASE_ROWS = 10,     /* for one test */
	MOST_PASSING_ROWS = 5,   /* of entries that need a look */
	LEAST_ROWS_OF_A_PASS = 3 /* which the largest moves fill up */
};

static bool needs_look(const struct ranked *ranked)
{
	return ranked->rank <= RANK_NOTED;
}

static bool is_gated_count(const struct result *result)
{
	return result->gated && digest_is_compared(result) &&
	       metric_counts_instructions(result->series.metric);
}

/* Numbers the distinct lists of texts. A text may be NULL. */
struct numbering {
	struct keyset keys;
	ARRAY(char) key;
};

static void numbering_free(struct numbering *numbering)
{
	keyset_free(&numbering->keys);
	array_free(&numbering->key);
}

/* Returns whether the list is new. */
static bool number_texts(struct numbering *numbering, size_t *ret, const char *const *texts, size_t count)
{
	numbering->key.count = 0;
	for (size_t i = 0; i < count; i++) {
		for (const char *at = texts[i] ?: ""; *at; at++)
			ARRAY_PUSH(&numbering->key, *at);
		ARRAY_PUSH(&numbering->key, '\0');
	}
	return keyset_add_bytes(&numbering->keys, numbering->key.items, numbering->key.count, ret);
}
#define NUMBER(numbering, ret, ...)                                        \
	number_texts(numbering, ret, (const char *const[]){ __VA_ARGS__ }, \
		     LENGTH(((const char *const[]){ __VA_ARGS__ })))

static void join_entry(struct outline_entry *entry, const struct ranked *ranked)
{
	const struct result *result = ranked->result;
	bool fails = entry->lead.rank == RANK_FAILED;

	if (!needs_look(&entry->lead) && is_gated_count(result) && !is_gated_count(entry->lead.result))
		entry->lead = *ranked;
	else if (needs_look(ranked) && !(fails && result->pass && !result_is_outside_window(result)))
		ARRAY_PUSH(&entry->others, result);
}

static void gather(struct outline *outline)
{
	AUTO(numbering_free) struct numbering tests = { 0 };

	ARRAY_FOREACH(ranked, &outline->digest->worst_first) {
		const struct series *series = &ranked->result->series;
		size_t index = outline->entries.count;
		if (outline->by_series || NUMBER(&tests, &index, series->test, series->way, series->env))
			ARRAY_PUSH(&outline->entries, (struct outline_entry){ *ranked });
		else
			join_entry(&outline->entries.items[index], ranked);

		struct outline_entry *entry = &outline->entries.items[index];
		if (!entry->explained && needs_look(ranked) && blame_main(ranked->result))
			entry->explained = ranked->result;
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct outline_entry *a = left, *b = right;
	return a->group != b->group ? (a->group > b->group ? 1 : -1) : digest_compare(&a->lead, &b->lead);
}

static void sort_with_cases_together(struct outline *outline)
{
	AUTO(numbering_free) struct numbering groups = { 0 };

	ARRAY_SORT(&outline->entries, compare_entries);
	ARRAY_FOREACH(entry, &outline->entries) {
		const struct result *lead = entry->lead.result;
		if (needs_look(&entry->lead))
			NUMBER(&groups, &entry->group, lead->pass ? "passes" : "fails", lead->owner,
			       lead->owner ? NULL : lead->series.test, lead->series.way, lead->series.env);
		else
			entry->group = SIZE_MAX;
	}
	ARRAY_SORT(&outline->entries, compare_entries);
}

const struct result *outline_series(const struct outline_entry *entry, size_t index)
{
	if (index == 0)
		return entry->lead.result;
	return index <= entry->others.count ? entry->others.items[index - 1] : NULL;
}

bool outline_repeats_cause(const struct outline_entry *entry, size_t index)
{
	const struct cause *cause = blame_main(outline_series(entry, index));
	for (size_t i = 0; cause && i < index; i++) {
		const struct cause *earlier = blame_main(outline_series(entry, i));
		if (earlier && text_equal(earlier->function, cause->function) &&
		    text_equal(earlier->file, cause->file))
			return true;
	}
	return false;
}

/* What the paragraphs so far have said, and whose paragraph said each thing. */
struct telling {
	struct numbering topics;
	ARRAY(struct outline_entry *) tellers;
};

static void telling_free(struct telling *telling)
{
	numbering_free(&telling->topics);
	array_free(&telling->tellers);
}

/* The first entry that came with a topic, which is this one if it is new. Entries share a topic only if
 * they have the same reason for their verdict. */
static struct outline_entry *teller_of(struct telling *telling, struct outline_entry *entry, const char *kind,
				       const char *name, const char *file)
{
	const struct result *lead = entry->lead.result;
	size_t index;
	if (NUMBER(&telling->topics, &index, kind, name, file, lead->pass ? "passes" : "fails",
		   verdict_name(lead->verdict), lead->why, lead->allowed_by,
		   lead->overruled ? "overruled" : "", lead->unsteady ? lead->unsteady->diagnosis.cause : ""))
		ARRAY_PUSH(&telling->tellers, entry);
	return telling->tellers.items[index];
}

/* An entry keeps its paragraph if any of its metrics has a cause that has not been told. Sampled causes vary
 * from test to test, so they count only where they come first. */
static struct outline_entry *teller_of_causes(struct telling *telling, struct outline_entry *entry)
{
	struct outline_entry *first = NULL;
	const struct result *result;

	for (size_t i = 0; (result = outline_series(entry, i)); i++) {
		const struct cause *cause = blame_main(result);
		if (!cause || (first && result->causes->sampled))
			continue;
		struct outline_entry *teller =
			teller_of(telling, entry, "cause", cause->function, cause->file);
		if (!first || teller == entry)
			first = teller;
	}
	return first ?: entry;
}

static void fold(struct telling *telling, struct outline_entry *entry)
{
	const struct result *lead = entry->lead.result;
	struct outline_entry *sibling =
		lead->owner ? teller_of(telling, entry, "test", lead->owner, NULL) : entry;
	struct outline_entry *teller = entry;

	if (entry->explained)
		teller = teller_of_causes(telling, entry);
	else if (lead->pass && !lead->learned && !lead->unsteady && !lead->flaky)
		teller = teller_of(telling, entry, "pass", NULL, NULL);
	else
		entry->is_told = sibling != entry; /* The table shows such cases together. */

	if (teller != entry) {
		entry->is_told = true;
		ARRAY_PUSH(&teller->alike, lead);
	}
}

static bool is_worth_a_row(const struct outline *outline, const struct outline_entry *entry)
{
	const struct judgement *judgement = outline->digest->judgement;
	const struct ranked *lead = &entry->lead;
	size_t index = entry - outline->entries.items;

	/* Whoever runs compare has come for the moves. */
	if (judgement->expected_label)
		return outline->entries.count <= SMALL_COMPARISON || lead->rank != RANK_STILL;
	if (outline->entries.count <= SMALL_SUITE)
		return true;
	if (!needs_look(lead))
		return judgement->pass && lead->rank == RANK_MOVED && outline->rows < LEAST_ROWS_OF_A_PASS;
	if (index >= MOST_CASE_ROWS && entry[-MOST_CASE_ROWS].group == entry->group)
		return false;
	return lead->rank == RANK_FAILED || outline->rows - outline->failed_rows < MOST_PASSING_ROWS;
}

static void give_row(struct outline *outline, struct outline_entry *entry)
{
	entry->has_row = true;
	outline->rows++;
	outline->failed_rows += entry->lead.rank == RANK_FAILED;
	outline->rows_have_others |= entry->others.count > 0;
	outline->rows_have_causes |= entry->explained != NULL;
	outline->rows_have_pairs |= entry->lead.result->paired.pairs > 0;
}

const char *outline_noun(const struct outline *outline, size_t count)
{
	if (outline->entries.count == outline->digest->worst_first.count)
		return "series";
	if (outline->cases == 0)
		return count == 1 ? "test" : "tests";
	if (outline->cases == outline->entries.count)
		return count == 1 ? "case" : "cases";
	return count == 1 ? "test or case" : "tests and cases";
}

static void choose_metrics(struct outline *outline)
{
	const struct digest *digest = outline->digest;
	ARRAY_FOREACH(summary, &digest->metrics)
		if (outline->by_series || digest->metrics.count == 1 || summary->has_left_window ||
		    metric_counts_instructions(summary->metric) || metric_is_paired_cpu_time(summary->metric))
			ARRAY_PUSH(&outline->metrics, summary);
}

/* The time verb gives the two times of one command, and both are wanted. */
static bool is_one_timing(const struct judgement *judgement)
{
	const struct result *results = judgement->results.items;
	return judgement->results.count == 2 && metric_is_paired(results[0].series.metric) &&
	       metric_is_paired(results[1].series.metric);
}

void outline_make(struct outline *outline, const struct digest *digest, size_t most_rows, bool verbose)
{
	AUTO(telling_free) struct telling telling = { 0 };

	outline->digest = digest;
	outline->by_series = verbose || digest->judgement->expected_label || is_one_timing(digest->judgement);
	gather(outline);
	if (!outline->by_series)
		sort_with_cases_together(outline);

	ARRAY_FOREACH(entry, &outline->entries) {
		outline->failed += entry->lead.rank == RANK_FAILED;
		outline->needing += needs_look(&entry->lead);
		outline->cases += entry->lead.result->owner != NULL;
		entry->is_told = entry->lead.repeats_reason;
		if (!outline->by_series && needs_look(&entry->lead))
			fold(&telling, entry);
		if (outline->rows < most_rows && (verbose || is_worth_a_row(outline, entry)))
			give_row(outline, entry);
	}
	choose_metrics(outline);
}

void outline_free(struct outline *outline)
{
	ARRAY_FOREACH(entry, &outline->entries) {
		array_free(&entry->others);
		array_free(&entry->alike);
	}
	array_free(&outline->entries);
	array_free(&outline->metrics);
}
