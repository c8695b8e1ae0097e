/* junit_command.c: where the JVM's options end, and whether the launcher is what follows them. */
#include "harness/junit_command.h"

#include <string.h>

#include "util/array.h"
#include "util/text.h"

#define CLASS_PATH_OPTIONS "-cp", "-classpath", "--class-path"

static const char *const options_with_values[] = {
	CLASS_PATH_OPTIONS,
	"-p",
	"--module-path",
	"--upgrade-module-path",
	"--add-modules",
	"--add-opens",
	"--add-reads",
	"--add-exports",
	"--patch-module",
	"--enable-native-access",
	NULL,
};

static bool runs_tests(const char *const *arguments)
{
	if (!*arguments || text_matches_any(WORDS("discover", "engines"), *arguments))
		return false;
	for (; *arguments; arguments++)
		if (text_matches_any(WORDS("-h", "--help", "--version", "--list-engines"), *arguments))
			return false;
	return true;
}

bool junit_command_read(const char *const *command, struct junit_command *ret)
{
	const char *const *word = command + 1;

	*ret = (struct junit_command){ 0 };
	if (!text_equal(basename(command[0]), "java"))
		return false;
	for (; *word && (**word == '-' || **word == '@') && !text_equal(*word, "-jar"); word++) {
		if (text_matches_any(WORDS(CLASS_PATH_OPTIONS), *word))
			ret->class_path = word[1];
		ret->class_path = text_after_prefix(*word, "--class-path=") ?: ret->class_path;
		word += word[1] && text_matches_any(options_with_values, *word);
	}

	ret->main = word;
	if (text_equal(*word, "-jar") && word[1] && text_matches("junit*console*.jar", basename(word[1])))
		ret->class_path = *++word;
	else if (!text_equal(*word, "org.junit.platform.console.ConsoleLauncher"))
		return false;
	ret->arguments = word + 1;
	return runs_tests(ret->arguments);
}
