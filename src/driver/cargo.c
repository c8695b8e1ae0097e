/* cargo.c: the driver for cargo test and cargo bench, which puts the wrapper in as the target's runner. A
 * test is one whole test binary, and its name is the binary's without the hash that cargo adds. */
#include "driver/cargo.h"

#include <string.h>

#include "run/naming.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

enum {
	DEPENDENCY_FILE_MAX_BYTES = 16 << 20
};

size_t cargo_find_subcommand(const struct driver_call *call, size_t start, const char *const *names)
{
	for (size_t i = start + 1; i < call->argv.count; i++) {
		const char *word = call->argv.items[i];
		if (text_matches_any(names, word))
			return i;
		if (*word != '-' && *word != '+' && call->argv.items[i - 1][0] != '-')
			break;
	}
	return 0;
}

static size_t find_subcommand(const struct driver_call *call)
{
	return cargo_find_subcommand(call, 0, WORDS("test", "t", "bench"));
}

static int cargo_recognise(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	return driver_runs(call, "cargo") && find_subcommand(call) > 0;
}

/* cargo's profile and features are chosen by its command line. */
void cargo_describe_build(struct driver_call *call, const char *profile_option, const char *profile,
			  struct build_facts *ret)
{
	const char *with_value = arena_printf(&call->arena, "%s=", profile_option);

	for (const char *const *word = call->argv.items; *word && !text_equal(*word, "--"); word++) {
		if (text_equal(*word, "--release") || text_equal(*word, "-r"))
			profile = "release";
		else if (text_equal(*word, profile_option) && word[1])
			profile = word[1];
		else if ((text_equal(*word, "--features") || text_equal(*word, "-F")) && word[1])
			words_add(&ret->options, &call->arena, "features=%s", word[1]);
		else if (text_matches("--*features*", *word))
			string_list_add(&ret->options, *word + strlen("--"));
		profile = text_after_prefix(*word, with_value) ?: profile;
	}
	words_add(&ret->options, &call->arena, "profile=%s", profile);
	string_list_add(&ret->commands, "rustc");

	ret->source = call->cwd;
	ret->folder = call->checkout->is_own ? driver_variable(call, "CARGO_TARGET_DIR") : NULL;
	if (!ret->folder || *ret->folder != '/')
		ret->folder = arena_printf(&call->arena, "%s/%s", call->cwd, ret->folder ?: "target");
}

static void cargo_describe(struct driver_call *call, struct build_facts *ret)
{
	bool is_bench = text_equal(call->argv.items[find_subcommand(call)], "bench");
	cargo_describe_build(call, "--profile", is_bench ? "bench" : "test", ret);
}

void cargo_wire_runner(struct driver_call *call, size_t subcommand)
{
	/* Another commit's build must not land among the user's. */
	if (!call->checkout->is_own) {
		driver_take_option(call, WORDS("--target-dir"));
		words_add(&call->changes, &call->arena, "CARGO_TARGET_DIR=%s/target", call->cwd);
	}

	/* A runner of the user's for one target would win over ours for all, so ours goes before it. cargo
	 * splits such a variable at blanks, and knows no quotes. */
	AUTO_FREE char *line = text_shell_join(call->wrapper.items);
	for (const char **variable = call->variables.items; *variable && !strchr(line, '\''); variable++) {
		const char *value = strstr(*variable, "_RUNNER=");
		if (text_after_prefix(*variable, "CARGO_TARGET_") && value)
			words_add(&call->changes, &call->arena, "%.*s_RUNNER=%s -- %s",
				  (int)(value - *variable), *variable, line, strchr(value, '=') + 1);
	}

	/* A list of strings is spelled the same in TOML as in JSON. */
	AUTO_JSON json_t *words = json_array();
	ARRAY_FOREACH(word, &call->wrapper)
		json_array_append_new(words, json_of_text(*word));
	json_array_append_new(words, json_string("--"));
	AUTO_FREE char *list = json_array_size(words) > call->wrapper.count ? json_to_text(words, 0) : NULL;
	const char *setting = list ? arena_printf(&call->arena, "target.'cfg(all())'.runner=%s", list) : NULL;
	driver_insert(call, subcommand + 1, WORDS("--config", setting));
}

static int cargo_wire(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	cargo_wire_runner(call, find_subcommand(call));
	return 0;
}

const char *cargo_find_binary(const char *const *command)
{
	const char *binary = NULL;

	for (; *command; command++) {
		if (text_equal(*command, "--list"))
			return NULL;
		if (!binary && naming_cargo_stem_length(*command) > 0)
			binary = *command;
	}
	return binary;
}

/* The binary's first source file, relative to the workspace, from the dependency file beside it. */
static const char *first_source(const char *binary, struct arena *arena)
{
	struct diag ignored;
	AUTO_FREE char *path = text_printf("%s.d", binary);
	AUTO_FREE char *rules = NULL;
	if (file_read(path, DEPENDENCY_FILE_MAX_BYTES, &rules, NULL, &ignored) < 0 || !strstr(rules, ": "))
		return "";
	const char *source = strstr(rules, ": ") + 2;
	return arena_strndup(arena, source, strcspn(source, " \n"));
}

/* Binaries can share a name: a package's library and program, and the tests of a workspace's members. */
static int cargo_identify(const char *spool, const char *const *command, struct arena *arena,
			  const char **ret_name, struct diag *diag)
{
	const char *binary = cargo_find_binary(command);

	(void)spool, (void)diag;
	*ret_name = NULL;
	if (!binary)
		return 0;

	const char *source = first_source(binary, arena);
	const char *package = text_getenv("CARGO_PKG_NAME");
	bool is_program = text_ends_with(source, "src/main.rs");
	bool of_member = package && strchr(source, '/') != strrchr(source, '/') && !is_program &&
			 !text_ends_with(source, "src/lib.rs") && !text_after_prefix(source, "src/") &&
			 !text_after_prefix(source, "tests/") && !text_after_prefix(source, "benches/");
	*ret_name = arena_printf(arena, "%s%s%.*s%s", of_member ? package : "", of_member ? "::" : "",
				 (int)naming_cargo_stem_length(binary), basename(binary),
				 is_program && access("src/lib.rs", F_OK) == 0 ? "::main" : "");
	return 0;
}

const struct driver driver_cargo = {
	.name = "cargo",
	.independent = true,
	.steady_variables = WORDS(CARGO_TEST_VARIABLES),
	.recognise = cargo_recognise,
	.describe = cargo_describe,
	.wire = cargo_wire,
	.identify = cargo_identify,
};
