/* outcome.c: a map from the names of tests to their outcomes, and the words for outcomes that meson and
 * automake use in their logs. */
#include "driver/outcome.h"

#include "util/text.h"

void outcomes_add(struct outcomes *outcomes, const char *name, enum outcome outcome)
{
	size_t index = 0;
	ARRAY_RESERVE(&outcomes->items, outcomes->items.count + 1);
	bool is_new = keyset_add(&outcomes->names, name, &index);
	outcomes->items.count += is_new;
	if (is_new || outcome > outcomes->items.items[index])
		outcomes->items.items[index] = outcome;
}

enum outcome outcomes_find(const struct outcomes *outcomes, const char *name)
{
	size_t index;
	return keyset_find(&outcomes->names, name, &index) ? outcomes->items.items[index] : OUTCOME_UNKNOWN;
}

void outcomes_free(struct outcomes *outcomes)
{
	keyset_free(&outcomes->names);
	array_free(&outcomes->items);
}

enum outcome outcome_of_word(const char *word)
{
	static const struct {
		const char *word;
		enum outcome outcome;
	} words[] = {
		{ "OK", OUTCOME_PASSED },    { "PASS", OUTCOME_PASSED },  { "EXPECTEDFAIL", OUTCOME_PASSED },
		{ "XFAIL", OUTCOME_PASSED }, { "SKIP", OUTCOME_SKIPPED }, { "IGNORED", OUTCOME_SKIPPED },
	};
	for (size_t i = 0; i < LENGTH(words); i++)
		if (text_equal(word, words[i].word))
			return words[i].outcome;
	return OUTCOME_FAILED;
}
