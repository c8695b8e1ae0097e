#include "suite/retry.h"

#include <stdio.h>

#include "util/text.h"

int suite_retry(const struct suite *suite, const struct judgement *judgement, int count, bool *ret_retried,
		struct diag *diag)
{
	AUTO_KEYSET struct keyset doubted = { 0 };
	ARRAY_FOREACH(result, &judgement->results) {
		bool moved = result->verdict == VERDICT_INCREASE || result->verdict == VERDICT_DECREASE ||
			     result->verdict == VERDICT_DRIFT;
		if (moved && !result->pass)
			TRY(selection_add_key(&doubted, result->series.test, result->series.way));
	}

	size_t n_tests = doubted.keys.count;
	int failed = 0;
	*ret_retried = n_tests > 0 && count > 0;
	for (int attempt = 1; attempt <= count && n_tests > 0 && !failed; attempt++) {
		fprintf(stderr, "Measuring %zu test%s again (%d of %d)\n", n_tests, text_plural(n_tests),
			attempt, count);
		TRY(failed = suite_measure(
			    suite, &(struct suite_round){ .only = &doubted, .attempt = attempt }, diag));
	}
	return failed;
}
