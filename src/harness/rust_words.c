/* rust_words.c: what libtest and Criterion have in common. A program may print lines of its own among those
 * of its list, so only lines that end in a known kind count. */
#include "harness/rust_words.h"

#include <string.h>

#include "util/text.h"

bool rust_has_word(const struct harness_call *call, const char *word)
{
	for (const char *const *given = call->command + 1; *given; given++)
		if (text_equal(*given, word))
			return true;
	return false;
}

bool rust_is_only_asked(const struct harness_call *call)
{
	return rust_has_word(call, "--list") || rust_has_word(call, "--help") || rust_has_word(call, "-h");
}

void rust_copy_words(struct harness_call *call, const char *const *left_out, string_list *ret)
{
	for (const char *const *word = call->command + 1; *word; word++) {
		if (word[1] && text_matches_any(left_out, arena_printf(&call->arena, "%s=", *word)))
			word++;
		else if (!text_matches_any(left_out, *word))
			string_list_add(ret, *word);
	}
}

int rust_ask_names(struct harness_call *call, const struct harness_command *command,
		   const char *const *patterns, string_list *ret, struct diag *diag)
{
	AUTO_CAPTURE struct capture answer = { 0 };

	TRY(harness_ask(call, command->words.items, command->changes.items, &answer, diag));
	for (char *rest = answer.out, *line; (line = strsep(&rest, "\n"));)
		if (text_matches_any(patterns, line))
			string_list_add(ret, arena_strndup(&call->arena, line, strrchr(line, ':') - line));
	return 0;
}
