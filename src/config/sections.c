/* sections.c: the five kinds of section in perfward.ini. For each it says which record a heading starts, and
 * what must hold when the section ends. */
#include <string.h>

#include "config/keys.h"
#include "model/run.h"
#include "util/text.h"

struct config_section {
	const char *name;
	bool takes_name; /* [test NAME] */
	void (*open)(struct config_reader *reader);
	int (*close)(struct config_reader *reader, struct diag *diag); /* may be NULL */
};

#define LAST(array) (&(array)->items[(array)->count - 1])

static void open_settings(struct config_reader *reader)
{
	reader->record = &reader->config->settings;
	reader->section_line = 0; /* however often the heading comes, it is one section */
}

static void open_window(struct config_reader *reader)
{
	ARRAY_PUSH(&reader->config->windows, (struct config_window){ 0 });
	reader->record = LAST(&reader->config->windows);
}

static void open_way(struct config_reader *reader)
{
	ARRAY_PUSH(&reader->config->ways, (struct config_way){ .line = reader->line });
	reader->record = LAST(&reader->config->ways);
}

static void open_test(struct config_reader *reader)
{
	ARRAY_PUSH(&reader->config->tests, (struct config_test){ .line = reader->line });
	reader->record = LAST(&reader->config->tests);
}

static void open_rename(struct config_reader *reader)
{
	ARRAY_PUSH(&reader->config->renames, (struct rename){ 0 });
	reader->record = LAST(&reader->config->renames);
}

static int close_rename(struct config_reader *reader, struct diag *diag)
{
	const struct rename *rename = reader->record;
	if (!rename->from || !rename->to)
		return diag_fail(diag, -EINVAL,
				 "give the test's old name as 'from', and its new name as 'to'",
				 "this [rename] has no '%s'", rename->from ? "to" : "from");
	return 0;
}

static int close_window(struct config_reader *reader, struct diag *diag)
{
	const struct config_window *window = reader->record;
	if (!window->spec)
		return diag_fail(diag, -EINVAL, "add a line such as: window = 2%",
				 "this [window] sets no window");
	return 0;
}

static int refuse_nameless(const char *kind, struct diag *diag)
{
	diag_set(diag, NULL, "this [%s] has no name", kind);
	diag_hint(diag, "write [%s NAME], or add the line: name = NAME", kind);
	return -EINVAL;
}

static int refuse_twin(const char *kind, const char *name, int first_line, struct diag *diag)
{
	return diag_fail(diag, -EINVAL, "give each a name of its own",
			 "%s '%.200s' was already defined on line %d", kind, name, first_line);
}

static int close_way(struct config_reader *reader, struct diag *diag)
{
	const struct config_way *way = reader->record;
	if (!way->name)
		return refuse_nameless("way", diag);
	if (strpbrk(way->name, " \t,"))
		return diag_fail(diag, -EINVAL, "'ways' could not list it",
				 "the name of way '%.200s' holds a blank or a comma", way->name);

	size_t index;
	bool is_new = keyset_add(&reader->config->index->ways, way->name, &index);
	return is_new ? 0 : refuse_twin("way", way->name, reader->config->ways.items[index].line, diag);
}

static int close_test(struct config_reader *reader, struct diag *diag)
{
	const struct config_test *test = reader->record;
	const struct plan *plan = &test->plan;
	bool has_statistic = plan->stat_values.count || plan->stat_sizes.count || plan->stat_commands.count;
	if (!test->name)
		return refuse_nameless("test", diag);
	if (!test->compile && !test->run && !has_statistic)
		return diag_fail(diag, -EINVAL, "give it 'run', 'compile' or a statistic",
				 "test '%.200s' measures nothing", test->name);
	if (plan->stdin_path && !test->run)
		return diag_fail(diag, -EINVAL, NULL, "test '%.200s' has 'input', but no 'run' to read it",
				 test->name);

	size_t index;
	bool is_new = keyset_add(&reader->config->index->tests, test->name, &index);
	return is_new ? 0 : refuse_twin("test", test->name, reader->config->tests.items[index].line, diag);
}

static const struct config_section sections[] = {
	[SECTION_SETTINGS] = { "settings", false, open_settings, NULL },
	[SECTION_WINDOW] = { "window", false, open_window, close_window },
	[SECTION_WAY] = { "way", true, open_way, close_way },
	[SECTION_TEST] = { "test", true, open_test, close_test },
	[SECTION_RENAME] = { "rename", false, open_rename, close_rename },
};

enum section_id config_section_id(const struct config_section *section)
{
	return (enum section_id)(section - sections);
}

const char *config_section_name(enum section_id id)
{
	return sections[id].name;
}

static int close_section(struct config_reader *reader, struct diag *diag)
{
	if (!reader->section || !reader->section->close)
		return 0;
	int result = reader->section->close(reader, diag);
	if (result < 0)
		reader->line = reader->section_line;
	return result;
}

static int find_section(const char *kind, const struct config_section **ret, struct diag *diag)
{
	struct nearest_word nearest = { .typed = kind };
	for (size_t i = 0; i < LENGTH(sections); i++) {
		if (strcasecmp(kind, sections[i].name) == 0) {
			*ret = &sections[i];
			return 0;
		}
		text_offer_word(&nearest, sections[i].name);
	}
	diag_set(diag, NULL, "unknown section [%.200s]", kind);
	diag_hint(diag,
		  "did you mean [%s]? There are [settings], [window], [way NAME], [test NAME] and [rename]",
		  nearest.best);
	return -EINVAL;
}

int config_section_open(struct config_reader *reader, const char *kind, char *name, struct diag *diag)
{
	TRY(close_section(reader, diag));
	TRY(find_section(kind, &reader->section, diag));
	if (name && !reader->section->takes_name)
		return diag_fail(diag, -EINVAL,
				 "only [way] and [test] do; a window's globs are keys of its section",
				 "[%s] takes no name", reader->section->name);

	reader->section_line = reader->line;
	reader->section->open(reader);
	return name ? config_key_set(reader, "name", name, diag) : 0;
}

static int check_way_use(struct config_reader *reader, const struct way_use *use, struct diag *diag)
{
	if (config_find_way(reader->config, use->name))
		return 0;

	struct nearest_word nearest = { .typed = use->name };
	text_offer_word(&nearest, DEFAULT_WAY);
	ARRAY_FOREACH(way, &reader->config->ways)
		text_offer_word(&nearest, way->name);
	reader->line = use->line;
	diag_set(diag, NULL, "there is no [way %.200s]", use->name);
	diag_hint(diag, "did you mean '%s'?", nearest.best);
	return -EINVAL;
}

int config_sections_finish(struct config_reader *reader, struct diag *diag)
{
	struct config *config = reader->config;

	TRY(close_section(reader, diag));
	ARRAY_FOREACH(use, &reader->way_uses)
		TRY(check_way_use(reader, use, diag));

	if (config->settings.ways.count == 0)
		string_list_add(&config->settings.ways, DEFAULT_WAY);
	ARRAY_FOREACH(test, &config->tests)
		if (test->ways.count == 0)
			test->ways = config->settings.ways; /* shared: config_free() knows */
	return 0;
}
