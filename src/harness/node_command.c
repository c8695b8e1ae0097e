/* node_command.c: where Node's own options end. An option that takes a value and is not listed here ends them
 * early, unless it is written with "=", and the command is then not recognised. */
#include "harness/node_command.h"

#include <string.h>

#include "util/array.h"
#include "util/text.h"

static const char *const options_with_values[] = {
	"-C",
	"-r",
	"--allow-fs-*",
	"--conditions",
	"--disable-warning",
	"--env-file*",
	"--experimental-config-file",
	"--experimental-default-type",
	"--experimental-loader",
	"--experimental-specifier-resolution",
	"--experimental-test-isolation",
	"--icu-data-dir",
	"--import",
	"--loader",
	"--redirect-warnings",
	"--require",
	"--test-concurrency",
	"--test-coverage-*",
	"--test-global-setup",
	"--test-isolation",
	"--test-*-pattern",
	"--test-random-seed",
	"--test-reporter*",
	"--test-rerun-failures",
	"--test-shard",
	"--test-timeout",
	"--title",
	"--unhandled-rejections",
	NULL,
};

size_t node_option_length(const char *const *word)
{
	if (!*word || **word != '-' || text_equal(*word, "-") || text_equal(*word, "--"))
		return 0;
	return word[1] && !strchr(*word, '=') && text_matches_any(options_with_values, *word) ? 2 : 1;
}

/* Gives the word after the options, or NULL if the command is not one that runs tests and ends. */
static const char *const *skip_options(const char *const *command)
{
	const char *const *word = command + 1;

	if (!text_matches_any(WORDS("node", "nodejs"), basename(command[0])))
		return NULL;
	for (size_t length; (length = node_option_length(word)); word += length)
		if (text_matches_any(WORDS("--watch*", "-[cehpv]", "--check", "--eval*", "--print*", "--help",
					   "--run*"),
				     *word))
			return NULL;
	return word;
}

bool node_has_option(const char *const *command, const char *option)
{
	const char *const *end = skip_options(command);

	for (const char *const *word = command + 1; end && word < end; word += node_option_length(word))
		if (text_equal(*word, option))
			return true;
	return false;
}

const char *node_script(const char *const *command)
{
	const char *const *end = skip_options(command);
	return end ? end[text_equal(*end, "--")] : NULL;
}
