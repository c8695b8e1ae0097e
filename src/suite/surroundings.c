/* surroundings.c: a compiler is asked for its version each time, since its name may lead to a wrapper, such
 * as ccache, that stays the same across an upgrade. All are asked at once, beside the other work that comes
 * before a build. */
#include "suite/surroundings.h"

#include <ctype.h>
#include <string.h>

#include "model/conditions.h"
#include "process/spawn.h"
#include "run/identity.h"
#include "util/cleanup.h"
#include "util/text.h"
#include "util/variables.h"

#define WORD_ENDS " \t\n;&|()<>'\"`={}"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct compiler {
	const char *name; /* as the line gave it */
	char *path;
	struct capture answer;
};

static const char *const compiler_stems[] = { "cc",    "c++",   "gcc",     "g++",      "*-gcc",
					      "*-g++", "clang", "clang++", "gfortran", "rustc",
					      "ghc",   "go",    NULL };
static const char *const builder_names[] = { "make",  "gmake", "ninja", "cmake", "meson",
					     "bazel", "scons", "sh",    "bash",  NULL };

static const char *const build_variables[] = {
	"CC",      "CXX",    "FC",        "CFLAGS",          "CXXFLAGS", "CPPFLAGS",         "FFLAGS",
	"LDFLAGS", "LDLIBS", "RUSTFLAGS", "CARGO_PROFILE_*", "GOFLAGS",  "CMAKE_BUILD_TYPE", NULL
};

/* These differ from job to job without changing what a command does, or are perfward's own. */
static const char *const passing_variables[] = { "PWD",      "OLDPWD",   "HOME", "PATH",       "TMPDIR",
						 "USER",     "FLAGS",    "WAY",  "PERFWARD_*", "PERF_CTL_*",
						 "RUNNER_*", "GITHUB_*", "CI_*", NULL };

/* One that lies in the checkout is the commit's own. */
static void ask(struct surroundings *surroundings, const char *name)
{
	AUTO_FREE char *path = NULL;
	if ((strchr(name, '/') && *name != '/') || spawn_find(name, &path) < 0 ||
	    text_below_folder(path, surroundings->root) || !keyset_add(&surroundings->compilers, path, NULL))
		return;

	struct compiler *compiler = arena_alloc(&surroundings->arena, 1, sizeof(*compiler));
	const struct spawn question = { WORDS(path,
					      text_equal(basename(name), "go") ? "version" : "--version"),
					surroundings->variables, WORDS("LC_ALL=C"), surroundings->root };
	capture_start(&compiler->answer, &question, NULL, 0, &(struct diag){ 0 });
	compiler->name = arena_strdup(&surroundings->arena, name);
	compiler->path = TAKE(path);
	ARRAY_PUSH(&surroundings->asked, compiler);
}

/* Returns whether the line names none, but may run one. */
static bool ask_those_named(struct surroundings *surroundings, const char *line)
{
	AUTO_FREE char *copy = text_copy(line);
	AUTO_ARENA struct arena arena = { 0 };
	bool names_one = false, may_run_one = false;

	for (char *rest = copy, *word; (word = strtok_r(NULL, WORD_ENDS, &rest));) {
		bool is_compiler =
			*word != '-' && text_matches_any(compiler_stems, identity_stem(word, &arena));
		if (is_compiler || text_equal(basename(word), "cargo"))
			ask(surroundings, is_compiler ? word : "rustc");
		names_one |= is_compiler;
		may_run_one |= text_matches_any(builder_names, basename(word)) ||
			       (word == copy && strchr(word, '/')) || strstr(word, "CC") ||
			       strstr(word, "CXX");
	}
	return may_run_one && !names_one;
}

void surroundings_find_compilers(struct surroundings *surroundings, const char *line)
{
	if (!line || !ask_those_named(surroundings, line))
		return;
	ask_those_named(surroundings, variables_get(surroundings->variables, "CC") ?: "cc");
	ask_those_named(surroundings, variables_get(surroundings->variables, "CXX") ?: "c++");
}

void surroundings_add_compilers(struct surroundings *surroundings, string_list *entries)
{
	struct arena *arena = &surroundings->arena;
	ARRAY_FOREACH(item, &surroundings->asked) {
		struct compiler *compiler = *item;
		if (compiler->answer.pid)
			capture_finish(&compiler->answer, &(struct diag){ 0 });
		const char *version = compiler->answer.out ?: "";
		conditions_add(entries, arena,
			       arena_printf(arena, "compiler %s", identity_stem(compiler->name, arena)),
			       arena_printf(arena, "%.*s (%s)", (int)strcspn(version, "\n"), version,
					    identity_of_file(compiler->path, arena) ?: ""));
	}
}

void surroundings_add_build_variables(struct surroundings *surroundings, string_list *entries)
{
	conditions_add(entries, &surroundings->arena, CONDITION_BUILD_VARIABLES,
		       conditions_of_variables(surroundings->variables, build_variables, surroundings->root,
					       &surroundings->arena));
}

/* A name in lower case that is not set is taken for one of the shell line's own. */
void surroundings_add_mentioned(struct surroundings *surroundings, const char *line, const char *const *own,
				string_list *entries)
{
	struct arena *arena = &surroundings->arena;
	for (const char *at = line; at && (at = strchr(at, '$'));) {
		at += 1 + (at[1] == '{');
		const char *name = arena_strndup(arena, at, strspn(at, NAME_CHARACTERS));
		const char *value = variables_get(surroundings->variables, name);
		if (!isalpha((unsigned char)*name) || (!value && islower((unsigned char)*name)) ||
		    text_matches_any(passing_variables, name) || (own && variables_get(own, name)))
			continue;
		conditions_add(entries, arena, arena_printf(arena, "variable %s", name),
			       value ? conditions_disguise(
					       arena_replace(arena, value, surroundings->root, "."), arena)
				     : "unset");
	}
}

void surroundings_free(struct surroundings *surroundings)
{
	ARRAY_FOREACH(compiler, &surroundings->asked) {
		capture_free(&(*compiler)->answer);
		free((*compiler)->path);
	}
	array_free(&surroundings->asked);
	keyset_free(&surroundings->compilers);
	arena_free(&surroundings->arena);
}
