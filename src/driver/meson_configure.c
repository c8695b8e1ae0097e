/* meson_configure.c: configuring a fresh build folder as the user's own was configured. meson has no command
 * that copies a configuration, so it is pieced together from the files of the user's folder. */
#include "driver/meson.h"

#include <string.h>

#include "model/conditions.h"
#include "util/json.h"
#include "util/text.h"

static void join(const json_t *list, struct arena *arena, const char **ret)
{
	AUTO_ARRAY string_list words = { 0 };
	size_t i;
	const json_t *word;
	json_array_foreach(list, i, word)
		string_list_add(&words, json_string_value(word) ?: "");

	AUTO_FREE char *line = words.count ? text_shell_join(words.items) : text_copy("");
	*ret = line;
	arena_keep(arena, ret);
}

/* CC and CXX were read from the environment once, and show only in how the targets are compiled. */
static int add_compilers(struct driver_call *call, const char *own, string_list *argv, struct diag *diag)
{
	AUTO_JSON json_t *targets = NULL;
	const char *c = NULL;
	const char *cpp = NULL;
	size_t i;
	const json_t *target;

	TRY(driver_read_json(own, "meson-info/intro-targets.json", &targets, diag));
	json_array_foreach(targets, i, target) {
		const json_t *sources = json_array_get(json_object_get(target, "target_sources"), 0);
		const char *language = json_text_at(sources, "language");
		const char **compiler = text_equal(language, "c")     ? &c
					: text_equal(language, "cpp") ? &cpp
								      : NULL;
		if (compiler && !*compiler)
			join(json_object_get(sources, "compiler"), &call->arena, compiler);
	}
	if (c)
		words_add(argv, &call->arena, "CC=%s", c);
	if (cpp)
		words_add(argv, &call->arena, "CXX=%s", cpp);
	return 0;
}

/* So were CFLAGS and its kin, which became options such as c_args. */
static int add_flags(struct driver_call *call, const char *own, string_list *argv, struct diag *diag)
{
	AUTO_JSON json_t *options = NULL;
	size_t i;
	const json_t *option;

	TRY(driver_read_json(own, "meson-info/intro-buildoptions.json", &options, diag));
	json_array_foreach(options, i, option) {
		const char *name = json_text_at(option, "name") ?: "";
		const json_t *value = json_object_get(option, "value");
		const char *flags;
		if (!text_equal(json_text_at(option, "section"), "compiler") ||
		    !text_ends_with(name, "_args") || strpbrk(name, ".:") || json_array_size(value) == 0)
			continue;
		join(value, &call->arena, &flags);
		words_add(argv, &call->arena, "-D%s=%s", name, flags);
	}
	return 0;
}

/* A line of cmd_line.txt is "OPTION = VALUE", or "cross_file = ['PATH', …]" or the like. */
static void add_given(struct driver_call *call, char *line, string_list *argv)
{
	const char *name = text_trim(strsep(&line, "="));
	if (!line)
		return;
	bool cross = text_equal(name, "cross_file");
	if (!cross && !text_equal(name, "native_file")) {
		words_add(argv, &call->arena, "-D%s=%s", name, text_trim(line));
		return;
	}

	while (strsep(&line, "'") && line)
		words_add(argv, &call->arena, "--%s-file=%s", cross ? "cross" : "native", strsep(&line, "'"));
}

int meson_configure_command(struct driver_call *call, const char *own, string_list *argv, struct diag *diag)
{
	AUTO_FREE char *given = NULL;
	TRY(driver_read(own, "meson-private/cmd_line.txt", &given, diag));

	string_list_add(argv, "env");
	if (!strstr(given, "\ncross_file ="))
		TRY(add_compilers(call, own, argv, diag));
	string_list_extend(argv, WORDS(call->argv.items[0], "setup", call->build_dir));
	for (char *rest = given, *line; (line = strsep(&rest, "\n"));)
		add_given(call, line, argv);
	return add_flags(call, own, argv, diag);
}

/* The text of a project's own option may be a secret. */
static const char *spell_option(const json_t *option, struct arena *arena)
{
	const json_t *value = json_object_get(option, "value");
	const char *text = json_string_value(value);
	if (json_is_array(value))
		join(value, arena, &text);
	if (!text) {
		AUTO_FREE char *literal = json_to_text(value, JSON_ENCODE_ANY);
		return arena_strdup(arena, literal);
	}
	bool is_free_text =
		text_equal(json_text_at(option, "section"), "user") && !json_object_get(option, "choices");
	return is_free_text ? conditions_disguise(text, arena) : text;
}

void meson_describe_configuration(struct driver_call *call, struct build_facts *ret)
{
	static const char *const telling[] = {
		"optimization", "debug",      "default_library", "unity",  "b_lto", "b_ndebug", "b_sanitize",
		"b_pgo",        "b_coverage", "b_pie",           "*_args", "*_std", NULL
	};
	AUTO_JSON json_t *options = NULL;
	struct diag ignored;
	size_t i;
	const json_t *option;

	add_compilers(call, ret->folder, &ret->commands, &ignored);
	driver_read_json(ret->folder, "meson-info/intro-buildoptions.json", &options, &ignored);
	json_array_foreach(options, i, option) {
		const char *name = json_text_at(option, "name") ?: "";
		bool counts = text_equal(json_text_at(option, "section"), "user") ||
			      (text_matches_any(telling, name) && !strpbrk(name, ".:"));
		const char *value =
			counts && json_object_get(option, "value") ? spell_option(option, &call->arena) : "";
		if (*value)
			words_add(&ret->options, &call->arena, "%s=%s", name, value);
	}
}
