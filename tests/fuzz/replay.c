/* replay.c: runs a target over a corpus without libFuzzer, then again with each allocation failing in turn.
 *
 *	fuzz-replay TARGET FOLDER
 *
 * A file whose name starts with "bad-" must be refused, and one that starts with "good-" must be read. */
#include <glob.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "scarce_memory.h"
#include "target.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	SEED_MAX_BYTES = 1 << 20
};

static bool same_outcome(const struct outcome *a, const struct outcome *b)
{
	if (a->result < 0)
		return a->result == b->result && strcmp(a->diag.cause, b->diag.cause) == 0;
	return a->result == b->result && a->found == b->found;
}

/* jansson overruns its buffer for tokens if it cannot double it for the closing quote of a string. */
static bool may_crash_jansson(const char *bytes, size_t refused)
{
	if (refused < 32 || (refused & (refused - 1)) != 0)
		return false;
	for (const char *open = bytes, *close; (open = strchr(open, '"')) && (close = strchr(open + 1, '"'));
	     open = close)
		if ((size_t)(close + 1 - open) == refused / 2)
			return true;
	return false;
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
	*refused_size = 0;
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

	int status;
	REQUIRE(waitpid(child, &status, 0) == child);
	status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	if (status == STATUS_MISREAD)
		target_fail("%s: without allocation %zu, something else was read", path, nth);
	if (status != EXIT_OURS && status != STATUS_ALL_TRIED && !may_crash_jansson(bytes, *refused_size))
		target_fail("%s: without allocation %zu, it crashed", path, nth);
	return status != STATUS_ALL_TRIED;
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
	refused_size =
		mmap(NULL, sizeof(*refused_size), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	REQUIRE(refused_size != MAP_FAILED);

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
