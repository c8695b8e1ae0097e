/* replay.c: runs a target over a corpus without libFuzzer, then again with each allocation failing in turn.
 *
 *	fuzz-replay TARGET FOLDER
 *
 * A file whose name starts with "bad-" must be refused, and one that starts with "good-" must be read. */
#include <glob.h>
#include <string.h>
#include <sys/wait.h>

#include "scarce_memory.h"
#include "target.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	SEED_MAX_BYTES = 1 << 20
};

/* glibc's wordexp() itself drops a word when memory runs out. Only the slow unwinder sees its name. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:wordexp\n";
}

const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "fast_unwind_on_malloc=0:malloc_context_size=8";
}

static bool same_outcome(const struct outcome *a, const struct outcome *b)
{
	if (a->result < 0)
		return a->result == b->result && strcmp(a->diag.cause, b->diag.cause) == 0;
	return a->result == b->result && a->found == b->found;
}

/* Tries the input in a child, with its nth allocation failing. Returns whether it made that many. The child
 * may end for lack of memory, report that as an error, or do without the allocation. */
static bool starve_once(const struct target *target, const char *path, const char *bytes, size_t size,
			const struct outcome *usual, size_t nth)
{
	enum {
		STATUS_ALL_TRIED = 100,
		STATUS_MISREAD
	};
	int status;
	pid_t child = fork();
	if (child == 0) {
		close(STDERR_FILENO);
		allocations_until_failure = nth;
		struct outcome starved = target_try(target, bytes, size, false);
		bool named = starved.result == -ENOMEM && strstr(starved.diag.cause, "memory");
		if (!named && !same_outcome(usual, &starved))
			_exit(STATUS_MISREAD);
		_exit(allocations_until_failure > 0 ? STATUS_ALL_TRIED : EXIT_OURS);
	}
	REQUIRE(waitpid(child, &status, 0) == child);
	if (!WIFEXITED(status) ||
	    (WEXITSTATUS(status) != EXIT_OURS && WEXITSTATUS(status) != STATUS_ALL_TRIED))
		target_fail("%s: without allocation %zu, it crashed or something else was read", path, nth);
	return WEXITSTATUS(status) == EXIT_OURS;
}

/* Returns how many allocations there were to fail. */
static size_t starve(const struct target *target, const char *path, const char *bytes, size_t size)
{
	struct outcome usual = target_try(target, bytes, size, false);
	size_t count = 0;
	while (starve_once(target, path, bytes, size, &usual, count + 1))
		count++;
	return count;
}

static size_t replay(const struct target *target, const char *path)
{
	AUTO_FREE char *bytes = NULL;
	size_t size;
	struct diag diag;
	if (file_read(path, SEED_MAX_BYTES, &bytes, &size, &diag) < 0)
		target_fail("%s", diag.cause);

	struct outcome outcome = target_try(target, bytes, size, true);
	if (text_after_prefix(basename(path), outcome.result < 0 ? "good-" : "bad-"))
		target_fail("%s: %s", path, outcome.result < 0 ? outcome.diag.cause : "it was not refused");
	return starve(target, path, bytes, size);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		target_fail("usage: fuzz-replay TARGET FOLDER");
	const struct target *target = target_find(argv[1]);
	glob_t files;
	REQUIRE(chdir(argv[2]) == 0 && glob("*", 0, NULL, &files) == 0);

	size_t allocations = 0;
	for (size_t i = 0; i < files.gl_pathc; i++)
		allocations += replay(target, files.gl_pathv[i]);
	REQUIRE(allocations > 0);
	printf("[       OK ] %s: %zu files, %zu failed allocations\n", target->name, files.gl_pathc,
	       allocations);
	globfree(&files);
	return 0;
}
