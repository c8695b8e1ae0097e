/* pytest_benchmarks.c: finds out from a suite's files whether it times benchmarks. To have pytest-benchmark
 * installed says nothing, so this looks for a test that takes its fixture, in the places where pytest would
 * collect. It reads text and runs nothing, and so knows no marker and no -k. */
#include <fts.h>
#include <regex.h>
#include <string.h>

#include "harness/pytest.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define TAKES_FIXTURE "^[ \t]*(async )?def test[^(]*\\(([^)]*[, \t\n])?benchmark[ \t\n]*[,:)]"
#define TEST_PATHS "^testpaths *[=:]([^\n]*(\n[ \t]+[^\n]*)*)"

enum {
	SOURCE_MAX_BYTES = 16 << 20
};

/* What pytest does not enter, beside virtual environments. */
static const char *const foreign_folders[] = { ".*", "*.egg", "build", "dist", "node_modules", "venv", NULL };

/* The text of the pattern's first group, or "". NULL if the text, which may be NULL, does not match. */
static const char *find(const char *pattern, const char *text, struct arena *arena)
{
	regex_t expression;
	regmatch_t groups[2];

	if (!text || regcomp(&expression, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
		return NULL;
	bool matches = regexec(&expression, text, LENGTH(groups), groups, 0) == 0;
	regfree(&expression);
	if (!matches || groups[1].rm_so < 0)
		return matches ? "" : NULL;
	return arena_strndup(arena, text + groups[1].rm_so, groups[1].rm_eo - groups[1].rm_so);
}

static char *read_if_present(const char *path)
{
	char *text = NULL;
	file_read(path, SOURCE_MAX_BYTES, &text, NULL, &(struct diag){ 0 });
	return text;
}

static bool has_benchmark(const char *path, struct arena *arena)
{
	AUTO_FREE char *text = read_if_present(path);
	if (!text || !strstr(text, "benchmark"))
		return false;

	/* A list of parameters may take several lines, and the pattern sees one. */
	int depth = 0;
	for (char *at = text; *at; at++) {
		depth = text_after_prefix(at, "def ") ? 0 : depth + (*at == '(') - (*at == ')');
		if (*at == '\n' && depth > 0 && !text_after_prefix(at + 1 + strspn(at + 1, " \t"), "def "))
			*at = ' ';
	}
	return find(TAKES_FIXTURE, text, arena);
}

static bool holds_benchmark(const char *top, struct arena *arena)
{
	FTS *walk = fts_open((char *const *)WORDS(top), FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	bool is_found = false;

	for (FTSENT *entry; walk && !is_found && (entry = fts_read(walk));) {
		bool is_named = entry->fts_level == FTS_ROOTLEVEL;
		if (entry->fts_info == FTS_F &&
		    text_matches_any(WORDS("test_*.py", is_named ? "*.py" : "*_test.py"), entry->fts_name))
			is_found = has_benchmark(entry->fts_path, arena);
		else if (entry->fts_info == FTS_D && !is_named &&
			 (text_matches_any(foreign_folders, entry->fts_name) ||
			  access(arena_printf(arena, "%s/pyvenv.cfg", entry->fts_path), F_OK) == 0))
			fts_set(walk, entry, FTS_SKIP);
	}
	if (walk)
		fts_close(walk);
	return is_found;
}

/* A word may be a path, a node id, or neither. */
static void add_if_path(string_list *paths, const char *word, const char *folder, struct arena *arena)
{
	const char *end = strstr(word, "::") ?: word + strlen(word);
	const char *path =
		arena_printf(arena, "%s/%.*s", *word == '/' ? "" : folder, (int)(end - word), word);

	if (end > word && access(path, F_OK) == 0)
		string_list_add(paths, path);
}

bool pytest_runs_benchmarks(const char *const *arguments, const char *folder)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_ARRAY string_list paths = { 0 };
	AUTO_FREE char *line = text_shell_join(arguments);
	const char *options = arena_printf(&arena, "%s %s", line, text_getenv("PYTEST_ADDOPTS") ?: "");

	for (; *arguments; arguments++)
		add_if_path(&paths, *arguments, folder, &arena);
	bool names_paths = paths.count > 0;
	for (const char *const *name = WORDS("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"); *name;
	     name++) {
		AUTO_FREE char *text = read_if_present(arena_printf(&arena, "%s/%s", folder, *name));
		const char *added = find("^addopts *[=:]([^\n]*(\n[ \t]+[^\n]*)*)", text, &arena);
		char *rest = names_paths ? NULL : (char *)find(TEST_PATHS, text, &arena);

		options = arena_printf(&arena, "%s %s", options, added ?: "");
		for (const char *word; rest && (word = strtok_r(NULL, " \t\n,[]\"'", &rest));)
			add_if_path(&paths, word, folder, &arena);
	}
	if (find("--benchmark-(skip|disable)([^-]|$)|no:benchmark", options, &arena) &&
	    !find("--benchmark-(enable|only)", options, &arena))
		return false;

	if (paths.count == 0)
		string_list_add(&paths, folder);
	ARRAY_FOREACH(path, &paths)
		if (holds_benchmark(*path, &arena))
			return true;
	return false;
}
