/* cargo.c: cargo test, through a target runner. A test is one test binary. */
#include <string.h>

#include "suite/driver.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

enum {
	HASH_DIGITS = 16,
	DEPENDENCY_FILE_MAX_BYTES = 16 << 20
};

/* Where "test" stands in argv, or 0. */
static size_t find_subcommand(const struct driving *driving)
{
	for (size_t i = 1; i < driving->argv.count; i++) {
		const char *word = driving->argv.items[i];
		if (text_equal(word, "test") || text_equal(word, "t") || text_equal(word, "bench"))
			return i;
		if (*word != '-' && *word != '+' && driving->argv.items[i - 1][0] != '-')
			break;
	}
	return 0;
}

static int cargo_recognise(struct driving *driving, struct diag *diag)
{
	(void)diag;
	return driving_runs(driving, "cargo") && find_subcommand(driving) > 0;
}

static int cargo_wire(struct driving *driving, struct diag *diag)
{
	(void)diag;
	/* Another commit's build must not land among the user's. */
	if (driving->in_worktree) {
		driving_take_option(driving, WORDS("--target-dir"));
		words_add(&driving->env, &driving->arena, "CARGO_TARGET_DIR=%s/target", driving->cwd);
	}

	/* A runner of the user's for one target would win over ours for all, so ours goes before it. cargo
	 * splits such a variable at blanks, and knows no quotes. */
	AUTO_FREE char *line = text_shell_join(driving->wrapper.items);
	for (char **variable = environ; *variable && !strchr(line, '\''); variable++) {
		const char *value = strstr(*variable, "_RUNNER=");
		if (text_after_prefix(*variable, "CARGO_TARGET_") && value)
			words_add(&driving->env, &driving->arena, "%.*s_RUNNER=%s -- %s",
				  (int)(value - *variable), *variable, line, strchr(value, '=') + 1);
	}

	/* A list of strings is spelled the same in TOML as in JSON. */
	AUTO_JSON json_t *words = json_array();
	ARRAY_FOREACH(word, &driving->wrapper)
		json_array_append_new(words, json_of_text(*word));
	json_array_append_new(words, json_string("--"));
	AUTO_FREE char *list =
		json_array_size(words) > driving->wrapper.count ? json_to_text(words, 0) : NULL;
	const char *setting =
		list ? arena_printf(&driving->arena, "target.'cfg(all())'.runner=%s", list) : NULL;
	driving_insert(driving, find_subcommand(driving) + 1, WORDS("--config", setting));
	return 0;
}

/* The length of NAME in a path that ends in NAME-HASH, or 0. */
static size_t stem_length(const char *path)
{
	const char *dash = strrchr(basename(path), '-');
	bool hashed = dash && strspn(dash + 1, "0123456789abcdef") == HASH_DIGITS && !dash[1 + HASH_DIGITS];
	return hashed ? (size_t)(dash - basename(path)) : 0;
}

/* The binary's first source file, relative to the workspace, from the dependency file beside it. */
static const char *first_source(const char *binary, struct arena *arena)
{
	struct diag ignored;
	AUTO_FREE char *path = text_printf("%s.d", binary);
	AUTO_FREE char *rules = NULL;
	if (!path || file_read(path, DEPENDENCY_FILE_MAX_BYTES, &rules, NULL, &ignored) < 0 ||
	    !strstr(rules, ": "))
		return "";
	const char *source = strstr(rules, ": ") + 2;
	return arena_strndup(arena, source, strcspn(source, " \n")) ?: "";
}

/* Binaries can share a name: a package's library and program, and the tests of a workspace's members. */
static int cargo_identify(const char *scratch, const char *const *command, struct arena *arena,
			  const char **ret_name, struct diag *diag)
{
	(void)diag;
	const char *binary = NULL;
	(void)scratch;
	*ret_name = NULL;
	for (; *command; command++) {
		if (text_equal(*command, "--list"))
			return 0;
		if (!binary && stem_length(*command) > 0)
			binary = *command;
	}
	if (!binary)
		return 0; /* a documentation test, which has no lasting name */

	const char *source = first_source(binary, arena);
	const char *package = text_getenv("CARGO_PKG_NAME");
	bool is_program = text_ends_with(source, "src/main.rs");
	bool of_member = package && strchr(source, '/') != strrchr(source, '/') && !is_program &&
			 !text_ends_with(source, "src/lib.rs") && !text_after_prefix(source, "src/") &&
			 !text_after_prefix(source, "tests/") && !text_after_prefix(source, "benches/");
	*ret_name = arena_printf(arena, "%s%s%.*s%s", of_member ? package : "", of_member ? "::" : "",
				 (int)stem_length(binary), basename(binary),
				 is_program && access("src/lib.rs", F_OK) == 0 ? "::main" : "");
	return 0;
}

const struct driver driver_cargo = {
	.name = "cargo",
	.independent = true,
	.recognise = cargo_recognise,
	.wire = cargo_wire,
	.identify = cargo_identify,
};
