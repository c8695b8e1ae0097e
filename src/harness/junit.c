/* junit.c: JUnit 5 under its console launcher. A JVM takes too long to start for each case to have its own,
 * and in an ordinary one a case's count depends on what has been loaded and compiled before it. So the test
 * runs plainly, and then again in a JVM that only interprets, where hooks/PerfwardCases.java reports all
 * cases. */
#include <string.h>

#include "harness/harness.h"
#include "harness/junit_command.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"
#include "util/variables.h"

enum {
	ARGUMENT_FILE_MAX_BYTES = 16 << 20
};

/* Java cannot unset a variable, so a shell turns those of the protocol into properties. */
static const char start_without_variables[] =
	"ctl=$PERFWARD_CASE_CTL ack=$PERFWARD_CASE_ACK; unset PERFWARD_CASE_CTL PERFWARD_CASE_ACK; "
	"exec \"$0\" \"-Dperfward.ctl=$ctl\" \"-Dperfward.ack=$ack\" \"$@\"";

static const char *const steady_jvm[] = {
	"-XX:+IgnoreUnrecognizedVMOptions",
	"-Xint",
	"-XX:-UseG1GC",
	"-XX:-UseParallelGC",
	"-XX:-UseZGC",
	"-XX:-UseShenandoahGC",
	"-XX:+UseSerialGC",
	"-XX:NewSize=512m",
	"-XX:-DisableExplicitGC",
	"-XX:-UsePerfData",
	"-XX:+UnlockDiagnosticVMOptions",
	"-XX:GuaranteedSafepointInterval=0",
	/* Each of these would generate a class at some later use, whichever case that falls to. */
	"-Dsun.reflect.inflationThreshold=2147483647",
	"-Djava.lang.invoke.MethodHandle.COMPILE_THRESHOLD=0",
	"-Djava.lang.invoke.MethodHandle.CUSTOMIZE_THRESHOLD=-1",
	"-Djava.lang.invoke.MethodHandle.DONT_INLINE_THRESHOLD=-1",
	"-Djunit.jupiter.extensions.autodetection.enabled=true",
	"-Djunit.jupiter.execution.parallel.enabled=false",
	"-Djunit.jupiter.execution.timeout.mode=disabled",
	"-Djunit.vintage.execution.parallel.enabled=false",
	"-Djunit.platform.reporting.open.xml.enabled=false",
	NULL,
};

static bool recognise(struct harness_call *call)
{
	return junit_command_read(call->command, &(struct junit_command){ 0 });
}

/* The value of the launcher's option at *word, if it is the named one. Steps over a value in a word of its
 * own.
 */
static const char *take_value(const char *const **word, const char *option)
{
	const char *rest = text_after_prefix(**word, option);

	if (rest && !*rest && (*word)[1])
		return *++*word;
	return rest && *rest == '=' ? rest + 1 : NULL;
}

/* Whether --config would override one of our properties. */
static bool overrides(const char *setting)
{
	AUTO_FREE char *start = text_printf("-D%.*s=", (int)strcspn(setting, "="), setting);

	for (const char *const *option = steady_jvm; *option; option++)
		if (text_after_prefix(*option, start))
			return true;
	return false;
}

/* An option that we must take out cannot be taken out of the user's file. */
static int check_argument_file(const struct harness_call *call, const char *name, struct diag *diag)
{
	AUTO_FREE char *path = harness_path(call, name);
	AUTO_FREE char *text = NULL;

	TRY(file_read(path, ARGUMENT_FILE_MAX_BYTES, &text, NULL, diag));
	if (!strstr(text, "reports-dir") && !strstr(text, "junit.jupiter.e"))
		return 0;
	return diag_fail(diag, -EINVAL, "give those options on the command line",
			 "'%s' has --reports-dir or a setting of Jupiter's", name);
}

/* Copies the launcher's arguments, less those that are for the plain run. Adds its folders to *class_path. */
static int copy_arguments(struct harness_call *call, const char *const *word, string_list *ret,
			  const char **class_path, struct diag *diag)
{
	for (const char *value; *word; word++) {
		if (**word == '@')
			TRY(check_argument_file(call, *word + 1, diag));
		if ((value = take_value(&word, "--config"))) {
			if (!overrides(value))
				words_add(ret, &call->arena, "--config=%s", value);
		} else if ((value = take_value(&word, "--class-path")
					    ?: take_value(&word, "--classpath") ?: take_value(&word, "-cp"))) {
			words_add(ret, &call->arena, "--class-path=%s", value);
			*class_path = arena_printf(&call->arena, "%s:%s", *class_path, value);
		} else if (!take_value(&word, "--reports-dir")) {
			string_list_add(ret, *word);
		}
	}
	return 0;
}

static int offer_service(const char *folder, const char *service, const char *provider, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/META-INF/services/%s", folder, service);
	AUTO_OUTPUT struct output output = { 0 };

	TRY(file_make_parents(path, diag));
	TRY(output_open(&output, path, diag));
	fprintf(output.stream, "%s\n", provider);
	return output_commit(&output, diag);
}

/* The user's own JVM compiles the hook, against the user's own JUnit. */
static int compile_hook(struct harness_call *call, const struct junit_command *junit, const char *class_path,
			const char *folder, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture capture = { 0 };
	const char *source;

	TRY(harness_find_hook(call, "PerfwardCases.java", &source, diag));
	TRY(offer_service(folder, "org.junit.platform.launcher.TestExecutionListener", "PerfwardCases",
			  diag));
	TRY(offer_service(folder, "org.junit.jupiter.api.extension.Extension", "PerfwardCases$Extension",
			  diag));
	string_list_extend(&words, WORDS(call->program, "-XX:TieredStopAtLevel=1", "-cp", class_path));
	for (const char *const *word = call->command + 1; word < junit->main; word++)
		if (**word == '@')
			string_list_add(&words, *word);
	string_list_extend(&words, WORDS("-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none",
					 "-nowarn", "-implicit:none", "-d", folder, source));
	if (harness_ask(call, words.items, WORDS("JAVA_TOOL_OPTIONS"), &capture, diag) >= 0)
		return 0;

	const char *said = capture.err && *capture.err ? capture.err : capture.out ?: "";
	return diag_fail(diag, -ENOEXEC,
			 "--cases needs a JDK of version 9 or later, and JUnit Jupiter 5.8 or later",
			 "cannot compile the hook: %.300s", said);
}

static int hook(struct harness_call *call, struct harness_command *command, struct diag *diag)
{
	string_list *words = &command->words;
	struct junit_command junit;

	junit_command_read(call->command, &junit);
	words->count = 0;
	string_list_extend(words, WORDS("/bin/sh", "-c", start_without_variables, call->program));
	for (const char *const *word = call->command + 1; word < junit.arguments; word++) {
		if (word == junit.main)
			string_list_extend(words, steady_jvm);
		string_list_add(words, *word);
	}

	const char *class_path = junit.class_path ?: variables_get(call->variables, "CLASSPATH") ?: ".";
	TRY(copy_arguments(call, junit.arguments, words, &class_path, diag));
	TRY(harness_scratch(call, diag));
	const char *folder = arena_printf(&call->arena, "%s/classes", call->scratch);
	TRY(compile_hook(call, &junit, class_path, folder, diag));
	words_add(words, &call->arena, "--class-path=%s", folder);
	return 1;
}

const struct harness harness_junit = {
	.name = "JUnit",
	.slack = 20000,
	.runs_again = true,
	.recognise = recognise,
	.hook = hook,
};
