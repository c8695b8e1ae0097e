/* change.c: `git diff-tree --stdin` repeats each pair of trees that it is given, and follows it with their
 * difference. Being plumbing, it heeds none of the user's settings for diffs. */
#include "git/change.h"

#include "util/hash.h"
#include "util/text.h"

int git_identify_changes(const struct git *git, struct git_change *changes, size_t count, struct diag *diag)
{
	AUTO_TEXT_BUFFER struct text_buffer pairs = { 0 };
	AUTO_CAPTURE struct capture diffs = { 0 };
	text_buffer_open(&pairs);
	for (size_t i = 0; i < count; i++)
		fprintf(pairs.stream, "%s %s\n", changes[i].from, changes[i].to);
	text_buffer_flush(&pairs);
	struct git_call call = {
		.words = WORDS("-c", "core.quotePath=true", "diff-tree", "--stdin", "-r", "-p", "-U0",
			       "--no-renames", "--full-index"),
		.input = pairs.bytes,
		.input_size = pairs.size,
	};
	TRY(git_run(git, &call, &diffs, diag));

	size_t n_begun = 0, blobs_size = 0;
	const char *blobs = "", *end = diffs.out + diffs.out_size;
	for (const char *line = diffs.out, *next; line < end; line = next + 1) {
		next = memchr(line, '\n', end - line) ?: end;
		if (n_begun < count && text_after_prefix(line, changes[n_begun].from)) {
			changes[n_begun++].id = 0;
			continue;
		}
		if (n_begun == 0)
			continue;

		uint64_t *id = &changes[n_begun - 1].id;
		if (text_after_prefix(line, "index ")) {
			blobs = line;
			blobs_size = next - line;
		} else if (text_after_prefix(line, "Binary ")) {
			*id = hash_bytes(*id, blobs, blobs_size);
		} else if (*line != '@') {
			*id = hash_bytes(*id ?: HASH_START, line, next - line + 1);
		}
	}
	return 0;
}
