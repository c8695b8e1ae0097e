/* test_index.c: the files of the index. Tests with the same words share a file, and the wrapper takes the one
 * whose folder and variables are most like its own. */
#include "driver/test_index.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"

/* How many words a driver may put before a test's command: java -jar, mono, an exe_wrapper. */
enum {
	MOST_LEADING_WORDS = 64
};

static char *index_path(const char *spool, uint64_t command_hash)
{
	return text_printf("%s/%016" PRIx64, spool, command_hash);
}

int test_index_add(const char *spool, const json_t *test, const char *name, struct diag *diag)
{
	uint64_t hash = HASH_START;
	size_t i;
	const json_t *word;
	json_array_foreach(json_object_get(test, "cmd"), i, word)
		hash = hash_text(hash, json_string_value(word) ?: "");

	AUTO_FREE char *path = index_path(spool, hash);
	AUTO_FCLOSE FILE *file = fopen(path, "ae");
	if (!file)
		return diag_errno(diag, NULL, "cannot write in '%s'", spool);
	json_t *entry = json_pack("{s:s, s:O?, s:O?}", "name", name, "env", json_object_get(test, "env"),
				  "workdir", json_object_get(test, "workdir"));
	json_write(file, entry, JSON_COMPACT);
	return file_close(&file, path, diag);
}

/* How closely a filed test describes this process: its folder and variables count for it or against it. */
static int likeness(json_t *entry, const char *cwd)
{
	enum {
		MISMATCH = 1000
	};
	int score = 0;
	const char *name;
	const json_t *value;

	json_object_foreach(json_object_get(entry, "env"), name, value) {
		const char *actual = getenv(name);
		const char *filed = json_string_value(value) ?: "";
		/* What a test appends or prepends is filed without the rest. */
		score += text_equal(actual, filed)                   ? 2
			 : actual && *filed && strstr(actual, filed) ? 1
								     : -MISMATCH;
	}
	if (json_text_at(entry, "workdir")) {
		AUTO_FREE char *workdir = realpath(json_text_at(entry, "workdir"), NULL);
		score += text_equal(workdir, cwd) ? 2 : -MISMATCH;
	}
	return score;
}

bool test_index_claim(const char *spool, const char *name)
{
	AUTO_FREE char *claim = text_printf("%s/claim-%" PRIx64, spool, hash_text(HASH_START, name));
	return mkdir(claim, 0700) == 0;
}

/* Of tests that are alike in every way, each wrapper takes the first that no other has taken. */
static const char *claim_test(const char *spool, json_t *alike)
{
	size_t i;
	const json_t *entry;
	json_array_foreach(alike, i, entry) {
		const char *name = json_text_at(entry, "name");
		if (json_array_size(alike) == 1 || test_index_claim(spool, name))
			return name;
	}
	return json_text_at(json_array_get(alike, 0), "name");
}

static void choose_test(const char *spool, FILE *index, struct arena *arena, const char **ret_name)
{
	AUTO_FREE char *cwd = getcwd(NULL, 0);
	AUTO_JSON json_t *alike = json_array();
	int best = INT_MIN;

	for (json_t *entry; (entry = json_loadf(index, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(entry)) {
		int score = likeness(entry, cwd);
		if (score > best)
			json_array_clear(alike);
		if (score >= best && json_array_append(alike, entry) == 0)
			best = score;
	}
	*ret_name = claim_test(spool, alike);
	arena_keep(arena, ret_name);
}

int test_index_identify(const char *spool, const char *const *command, struct arena *arena,
			const char **ret_name, struct diag *diag)
{
	size_t count = 0;
	while (command[count])
		count++;
	uint64_t *hashes = arena_alloc(arena, count, sizeof(*hashes));

	/* The longest match, since --test-args and the gtest protocol add words at the end. */
	for (size_t first = 0; first < count && first <= MOST_LEADING_WORDS; first++) {
		for (size_t i = first; i < count; i++)
			hashes[i] = hash_text(i > first ? hashes[i - 1] : HASH_START, command[i]);
		for (size_t end = count; end > first; end--) {
			AUTO_FREE char *path = index_path(spool, hashes[end - 1]);
			AUTO_FCLOSE FILE *index = fopen(path, "re");
			if (index) {
				choose_test(spool, index, arena, ret_name);
				return 0;
			}
		}
	}
	return diag_fail(diag, -ENOENT, NULL,
			 "the driver ran '%s', which is not among the tests that it lists", command[0]);
}
