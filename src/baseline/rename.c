/* rename.c: a change may replace thousands of tests, so each gets a key, and tests are paired by looking
 * their keys up. */
#include "baseline/rename.h"

#include <string.h>

#include "model/command.h"
#include "plan/selection.h"
#include "util/keyset.h"
#include "util/text.h"

/* The tests that have one key. */
struct bearers {
	struct test_identity *test[2]; /* the last of those that are gone, and of those that have come */
	size_t count[2];
};

struct matcher {
	const rename_list *declared;
	bool is_bare; /* some run has not said where its checkout was */
	struct arena arena;
};

/* Gives NULL for a test that cannot be paired in this way. */
typedef const char *key_maker(struct matcher *matcher, const struct test_identity *test);

/* A test may have been renamed several times since its baseline, so the key is the last of its names. Its
 * cases go along with it. */
static const char *declared_key(struct matcher *matcher, const struct test_identity *test)
{
	const char *name = test->test;
	bool is_declared = false;
	ARRAY_FOREACH(rename, matcher->declared) {
		const char *own_name = case_of_test(name, rename->from);
		if (text_equal(rename->from, name))
			name = rename->to;
		else if (own_name)
			name = case_name(rename->to, own_name, &matcher->arena);
		is_declared |= text_equal(rename->to, name) || case_of_test(name, rename->to);
	}
	return is_declared ? selection_key(name, test->way, &matcher->arena) : NULL;
}

/* A test of statistics alone has the command "true", and only its definition tells it from the others. The
 * cases of a program all have its command, so each is told by its own name as well. */
static const char *command_key(struct matcher *matcher, const struct test_identity *test)
{
	struct arena *arena = &matcher->arena;
	const char *command = matcher->is_bare ? command_bare(test->command, arena)
					       : command_portable(test->command, test->conditions, arena);
	const char *definition =
		matcher->is_bare ? NULL
				 : conditions_get(conditions_text(test->conditions), TAG_DEFINITION, arena);
	if (!command || (!definition && text_equal(command, "true")))
		return NULL;
	const char *own_name = conditions_include(test->conditions, TAG_CASE)
				       ? test->test + test_next_name(test->test, 0)
				       : "";
	return selection_key(
		arena_printf(arena, "%zu%s%s|%s", strlen(own_name), own_name, definition ?: "", command),
		test->way, arena);
}

static size_t pair(struct matcher *matcher, identity_list *const sides[2], key_maker *make_key)
{
	AUTO_KEYSET struct keyset keys = { 0 };
	AUTO_ARRAY ARRAY(struct bearers) by_key = { 0 };

	ARRAY_RESERVE(&by_key, sides[0]->count + sides[1]->count);
	for (size_t side = 0; side < 2; side++) {
		ARRAY_FOREACH(test, sides[side]) {
			const char *key = test->match ? NULL : make_key(matcher, test);
			size_t index;
			if (!key)
				continue;
			if (keyset_add(&keys, key, &index))
				ARRAY_PUSH(&by_key, (struct bearers){ 0 });
			by_key.items[index].test[side] = test;
			by_key.items[index].count[side]++;
		}
	}

	size_t n_pairs = 0;
	ARRAY_FOREACH(bearers, &by_key) {
		if (bearers->count[0] != 1 || bearers->count[1] != 1)
			continue;
		bearers->test[0]->match = bearers->test[1];
		bearers->test[1]->match = bearers->test[0];
		n_pairs++;
	}
	return n_pairs;
}

size_t renames_match(identity_list *gone, identity_list *come, const rename_list *declared)
{
	identity_list *const sides[] = { gone, come };
	struct matcher matcher = { declared };
	for (size_t side = 0; side < LENGTH(sides); side++)
		ARRAY_FOREACH(test, sides[side])
			matcher.is_bare |=
				test->command && !conditions_entries(conditions_text(test->conditions));

	size_t n_pairs = declared ? pair(&matcher, sides, declared_key) : 0;
	n_pairs += pair(&matcher, sides, command_key);
	arena_free(&matcher.arena);
	return n_pairs;
}
