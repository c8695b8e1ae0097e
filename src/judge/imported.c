/* imported.c: warns of two ways in which other tools' numbers can get slower and still pass: a rate whose
 * fall is ignored as if it were a gain, and a Go benchmark that has another name on another machine. */
#include <string.h>

#include "judge/judging.h"
#include "util/text.h"

static void notice_ignored_rates(struct judging *judging)
{
	if (judging->policy.ignore_increases)
		return;
	ARRAY_FOREACH(result, &judging->judgement->results) {
		if (!result->ignored || !result->higher_is_better)
			continue;
		judgement_warn(
			judging->judgement, "ignored-rate",
			"a signed window, such as +10%, lets improvements pass whichever way they go",
			"%s of '%s' got worse and passes, because it is a rate and decreases are ignored",
			result->series.metric, result->series.test);
		return;
	}
}

/* Gives the name without the -N in which Go puts GOMAXPROCS, or NULL for a result that is not like Go's. */
static const char *without_processors(const struct result *result, struct arena *arena)
{
	const char *test = result->series.test, *dash = strrchr(test, '-');
	if (!text_equal(result->unit, "ns/op") || !strstr(test, "Benchmark"))
		return NULL;
	bool has_suffix = dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")];
	return has_suffix ? arena_strndup(arena, test, dash - test) : test;
}

/* With one processor there is no suffix, and the name itself may end like one. So both forms are tried. */
static void notice_other_processors(struct judging *judging)
{
	AUTO_KEYSET struct keyset missing = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	ARRAY_FOREACH(result, &judging->judgement->results) {
		const char *stem =
			result->verdict == VERDICT_MISSING ? without_processors(result, &arena) : NULL;
		if (stem) {
			keyset_add(&missing, stem, NULL);
			keyset_add(&missing, result->series.test, NULL);
		}
	}
	ARRAY_FOREACH(result, &judging->judgement->results) {
		const char *stem = result->verdict == VERDICT_NEW ? without_processors(result, &arena) : NULL;
		if (!stem ||
		    !(keyset_find(&missing, stem, NULL) || keyset_find(&missing, result->series.test, NULL)))
			continue;
		judgement_warn(
			judging->judgement, "other-gomaxprocs",
			"give go test the same -cpu N on every machine",
			"'%s' is not compared: the baseline has that benchmark with another GOMAXPROCS",
			result->series.test);
		return;
	}
}

void judging_notice_imported(struct judging *judging)
{
	notice_ignored_rates(judging);
	notice_other_processors(judging);
}
