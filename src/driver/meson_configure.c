/* meson_configure.c: configuring a fresh build folder as the user's own was configured. meson has no command
 * that copies a configuration, so it is pieced together from the files of the user's folder. */
#include "driver/meson.h"

#include <string.h>

#include "model/conditions.h"
#include "util/file.h"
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

/* Whether one of the files sets the option: as 'NAME=…' among default_options, or on a line of a machine
 * file. */
static bool is_set_in(const string_list *files, const char *name, struct arena *arena)
{
	ARRAY_FOREACH(path, files) {
		AUTO_FREE char *text = NULL;
		if (file_read(*path, BUILD_FILE_MAX_BYTES, &text, NULL, &(struct diag){ 0 }) >= 0 &&
		    strstr(text, arena_printf(arena, "%s%s",
					      text_ends_with(*path, "/meson.build") ? "'" : "\n", name)))
			return true;
	}
	return false;
}

/* So were CFLAGS and its kin, which became options such as c_args. Those that come from one of the project's
 * own files are left to each commit. */
static int add_flags(struct driver_call *call, const char *own, const string_list *files, string_list *argv,
		     struct diag *diag)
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
		    !text_ends_with(name, "_args") || strpbrk(name, ".:") || json_array_size(value) == 0 ||
		    is_set_in(files, name, &call->arena))
			continue;
		join(value, &call->arena, &flags);
		words_add(argv, &call->arena, "-D%s=%s", name, flags);
	}
	return 0;
}

/* A line of cmd_line.txt is "OPTION = VALUE", or "cross_file = ['PATH', …]" or the like. A machine file
 * that the checkout has too is taken from there, and the user's own is added to files. */
static void add_given(struct driver_call *call, char *line, string_list *argv, string_list *files)
{
	const char *name = text_trim(strsep(&line, "="));
	if (!line)
		return;
	bool cross = text_equal(name, "cross_file");
	if (!cross && !text_equal(name, "native_file")) {
		words_add(argv, &call->arena, "-D%s=%s", name, text_trim(line));
		return;
	}

	while (strsep(&line, "'") && line) {
		const char *path = strsep(&line, "'"), *moved = checkout_path(call->checkout, path);
		bool is_tracked = moved != path && access(moved, F_OK) == 0;
		if (is_tracked)
			string_list_add(files, path);
		words_add(argv, &call->arena, "--%s-file=%s", cross ? "cross" : "native",
			  is_tracked ? moved : path);
	}
}

int meson_configure_command(struct driver_call *call, const char *own, const char *own_source,
			    string_list *argv, struct diag *diag)
{
	AUTO_ARRAY string_list files = { 0 };
	AUTO_FREE char *given = NULL;
	TRY(driver_read(own, "meson-private/cmd_line.txt", &given, diag));

	string_list_add(argv, "env");
	if (!strstr(given, "\ncross_file ="))
		TRY(add_compilers(call, own, argv, diag));
	string_list_extend(argv, WORDS(call->argv.items[0], "setup", call->build_dir));
	for (char *rest = given, *line; (line = strsep(&rest, "\n"));)
		add_given(call, line, argv, &files);
	words_add(&files, &call->arena, "%s/meson.build", own_source);
	return add_flags(call, own, &files, argv, diag);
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
