/* blobs.c: gives all the names to `git cat-file --batch` at once, and reads its answers from a pipe. Each is
 * the size on a line, then the content and a newline. */
#include "git/blobs.h"

#include <fcntl.h>

#include "util/cleanup.h"

void git_blobs_ask(struct git_blobs *blobs, const char *name)
{
	fprintf(blobs->names.stream ?: text_buffer_open(&blobs->names), "%s\n", name);
}

int git_blobs_start(struct git_blobs *blobs, const struct git *git, struct diag *diag)
{
	int ends[2];
	if (!blobs->names.stream)
		return 0;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return diag_errno(diag, NULL, "cannot create a pipe");
	AUTO_CLOSE int theirs = ends[1];
	blobs->answers = MEMORY_CHECK(fdopen(ends[0], "r"));

	text_buffer_flush(&blobs->names);
	struct git_call call = {
		.words = WORDS("cat-file", "--batch=%(objectsize)", "--buffer"),
		.input = blobs->names.bytes,
		.input_size = blobs->names.size,
		.out = SPAWN_TO(theirs),
	};
	return git_start(git, &call, &blobs->child, diag);
}

int git_blobs_next(struct git_blobs *blobs, size_t max_bytes)
{
	char header[128], *end;
	size_t size = strtoull(fgets(header, sizeof(header), blobs->answers) ?: "", &end, 10);
	if (*end != '\n')
		return -EIO;
	if (size > max_bytes)
		return -EFBIG;
	ARRAY_RESERVE(&blobs->text, size + 1);
	blobs->text.count = size;
	return fread(blobs->text.items, 1, size + 1, blobs->answers) == size + 1 ? 0 : -EIO;
}

void git_blobs_free(struct git_blobs *blobs)
{
	fclosep(&blobs->answers);
	capture_free(&blobs->child);
	text_buffer_free(&blobs->names);
	array_free(&blobs->text);
}
