/* nextest.c: the driver for cargo nextest run. nextest starts a process for each test, through the runner
 * that cargo would use, so each is a test of ours and has the name that `perfward run` would give it there.
 */
#include <math.h>
#include <regex.h>
#include <string.h>

#include "driver/cargo.h"
#include "run/naming.h"
#include "util/file.h"
#include "util/text.h"

#define OWN_CONFIG ".config/nextest.toml"

/* Where "run" stands in argv, or 0. */
static size_t find_subcommand(const struct driver_call *call)
{
	bool is_cargo = driver_runs(call, "cargo") || driver_runs(call, "cargo-nextest");
	size_t nextest = is_cargo ? cargo_find_subcommand(call, 0, WORDS("nextest")) : 0;

	return nextest ? cargo_find_subcommand(call, nextest, WORDS("run", "r")) : 0;
}

/* The text is a variable, an option or a line of TOML. */
static bool sets_own_runner(const char *text)
{
	return text[strspn(text, " \t")] != '#' &&
	       text_matches_any(WORDS("CARGO_TARGET_*_RUNNER=*perfward*run*", "*runner*=*perfward*run*"),
				text);
}

static bool config_sets_own_runner(const char *folder)
{
	for (const char *const *name = WORDS("config.toml", "config"); *name; name++) {
		AUTO_FREE char *text = NULL;
		struct diag ignored;

		if (driver_read(folder, *name, &text, &ignored) < 0)
			continue;
		for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
			if (sets_own_runner(line))
				return true;
	}
	return false;
}

/* Whether the user has made `perfward run` the runner, in any of the places where cargo looks. */
static bool has_own_runner(struct driver_call *call)
{
	const char *home =
		driver_variable(call, "CARGO_HOME")
			?: arena_printf(&call->arena, "%s/.cargo", driver_variable(call, "HOME") ?: "");
	bool is_wired = config_sets_own_runner(home);

	ARRAY_FOREACH(variable, &call->variables)
		is_wired |= text_after_prefix(*variable, "CARGO_") && sets_own_runner(*variable);
	ARRAY_FOREACH(word, &call->argv)
		is_wired |= sets_own_runner(*word);
	for (const char *end = strchr(call->cwd, '\0'); end; end = memrchr(call->cwd, '/', end - call->cwd))
		is_wired |= config_sets_own_runner(
			arena_printf(&call->arena, "%.*s/.cargo", (int)(end - call->cwd), call->cwd));
	return is_wired;
}

/* A suite that is wired by hand is left to its own calls, which may have options of their own. */
static int nextest_recognise(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	return find_subcommand(call) > 0 && !has_own_runner(call) &&
	       !driver_is_wired_by_hand(call, WORDS("*.rs", "*nextest.toml"));
}

static void nextest_describe(struct driver_call *call, struct build_facts *ret)
{
	cargo_describe_build(call, "--cargo-profile", "test", ret);
}

/* The value of an option that is to stay in argv; NULL if it has none. */
static const char *peek_option(const struct driver_call *call, const char *option)
{
	AUTO(driver_call_free) struct driver_call copy = { 0 };

	string_list_extend(&copy.argv, call->argv.items);
	return driver_take_option(&copy, WORDS(option));
}

/* The path of nextest's configuration, which need not exist; NULL if cargo finds no workspace. */
static const char *find_config(struct driver_call *call)
{
	const char *given = peek_option(call, "--config-file");
	const char *manifest = peek_option(call, "--manifest-path");
	AUTO_CAPTURE struct capture cargo = { 0 };
	struct diag ignored;

	if (given)
		return *given == '/' ? given : arena_printf(&call->arena, "%s/%s", call->cwd, given);

	const char *const *question =
		WORDS("cargo", "locate-project", "--workspace", "--message-format=plain",
		      manifest ? "--manifest-path" : NULL, manifest);
	if (driver_ask(call, question, &cargo, &ignored) < 0 || !strchr(cargo.out, '/'))
		return NULL;
	*strrchr(cargo.out, '/') = '\0';
	return arena_printf(&call->arena, "%s/" OWN_CONFIG, cargo.out);
}

/* Copies a configuration with its limits multiplied, and returns whether it has any. A duration is the sum of
 * its parts, as in "1m 30s", so repeating it multiplies it. */
static bool scale_limits(const char *text, unsigned long factor, FILE *out)
{
	enum {
		PERIODS = 1,
		DURATION,
		N_GROUPS
	};
	AUTO(regfree) regex_t limit;
	regmatch_t groups[N_GROUPS];
	bool has_limit = false;

	regcomp(&limit,
		"terminate-after[\"' \t]*=[ \t]*([0-9]+)|global-timeout[\"' \t]*=[ \t]*[\"']([^\"']+)",
		REG_EXTENDED | REG_NEWLINE);
	for (; regexec(&limit, text, N_GROUPS, groups, 0) == 0; text += groups[0].rm_eo, has_limit = true) {
		const regmatch_t *value = &groups[groups[PERIODS].rm_so < 0 ? DURATION : PERIODS];

		fwrite(text, 1, value->rm_so, out);
		if (value == &groups[PERIODS])
			fprintf(out, "%lu", strtoul(text + value->rm_so, NULL, 10) * factor);
		for (unsigned long i = 0; value == &groups[DURATION] && i < factor; i++)
			fprintf(out, "%s%.*s", i ? " " : "", value->rm_eo - value->rm_so,
				text + value->rm_so);
	}
	fputs(text, out);
	return has_limit;
}

/* nextest has no option for its timeouts, so it gets a copy of its configuration. The paths in that count
 * from the workspace, wherever the file is. */
static int scale_timeouts(struct driver_call *call, struct diag *diag)
{
	const char *config = call->timeout_scale > 1 ? find_config(call) : NULL;
	AUTO_TEXT_BUFFER struct text_buffer scaled = { 0 };
	AUTO_FREE char *text = NULL;
	struct diag ignored;

	if (!config || file_read(config, BUILD_FILE_MAX_BYTES, &text, NULL, &ignored) < 0 ||
	    !scale_limits(text, (unsigned long)ceil(call->timeout_scale), text_buffer_open(&scaled)))
		return 0;
	driver_take_option(call, WORDS("--config-file"));
	driver_insert(call, find_subcommand(call) + 1,
		      WORDS("--config-file", arena_printf(&call->arena, "%s/nextest.toml", call->spool)));
	return driver_write(call, "nextest.toml", text_buffer_flush(&scaled), diag);
}

static int nextest_wire(struct driver_call *call, struct diag *diag)
{
	TRY(scale_timeouts(call, diag));
	cargo_wire_runner(call, find_subcommand(call));
	return 0;
}

/* A try that has failed in a suite that passes was followed by a better one. */
static enum outcome nextest_outcome(const struct driver_call *call, const struct run *run)
{
	return run->failed && call->passed ? OUTCOME_SKIPPED : OUTCOME_UNKNOWN;
}

/* Older releases name the test only on its command line, after --exact. */
static int nextest_identify(const char *spool, const char *const *command, struct arena *arena,
			    const char **ret_name, struct diag *diag)
{
	const char *binary = cargo_find_binary(command);

	(void)spool, (void)diag;
	*ret_name = binary ? naming_nextest_test(arena) : NULL;
	for (; binary && !*ret_name && command[1]; command++)
		if (text_equal(*command, "--exact"))
			*ret_name = arena_printf(arena, "%s::%.*s %s", text_getenv("CARGO_PKG_NAME") ?: "",
						 (int)naming_cargo_stem_length(binary), basename(binary),
						 command[1]);
	return 0;
}

static const char *nextest_owner_of_case(void)
{
	return text_getenv("NEXTEST_BINARY_ID");
}

const struct driver driver_nextest = {
	.name = "nextest",
	.independent = true,

	/* Its other variables, such as the id of the run and the test's slot, differ each time. */
	.steady_variables = WORDS(CARGO_TEST_VARIABLES, "NEXTEST", "NEXTEST_EXECUTION_MODE",
				  "NEXTEST_PROFILE", "NEXTEST_WORKSPACE_ROOT", "NEXTEST_BINARY_ID",
				  "NEXTEST_TEST_NAME", "NEXTEST_BIN_EXE_*"),
	.recognise = nextest_recognise,
	.describe = nextest_describe,
	.wire = nextest_wire,
	.outcome = nextest_outcome,
	.identify = nextest_identify,
	.owner_of_case = nextest_owner_of_case,
};
