/* config.c: finding perfward.ini, and answering questions about it once it is read. parse.c cuts the file
 * into lines, and sections.c, keys.c and values.c give those their meaning. */
#include "config/config.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "config/keys.h"
#include "model/run.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

static int config_read(struct config *config, const char *path, struct diag *diag)
{
	AUTO_FREE char *bytes = NULL;
	size_t size;
	TRY(file_read(path, CONFIG_MAX_BYTES, &bytes, &size, diag));
	TRY(config_parse(config, path, bytes, size, diag));

	AUTO_FREE char *copy = text_copy(path);
	AUTO_FREE char *folder = realpath(dirname(copy), NULL);
	if (!folder)
		return diag_errno(diag, NULL, "cannot find the folder of '%s'", path);
	config->folder = folder;
	arena_keep(&config->arena, &config->folder);
	return 0;
}

/* Returns 1 after reading the file in folder, or 0 if there is none. */
static int read_from(struct config *config, const char *folder, struct diag *diag)
{
	AUTO_FREE char *path =
		folder ? text_printf("%s/" CONFIG_FILE_NAME, folder) : text_copy(CONFIG_FILE_NAME);

	/* A link that leads nowhere is an error: passing it over would drop the project's windows. */
	struct stat status;
	if (lstat(path, &status) < 0 && errno == ENOENT)
		return 0;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return diag_fail(diag, -EINVAL, NULL, "'%s' is not a regular file", path);
	TRY(config_read(config, path, diag));
	return 1;
}

int config_load(struct config *config, const struct config_options *options, const char *root,
		struct diag *diag)
{
	if (options && options->path)
		return config_read(config, options->path, diag);

	AUTO_FREE char *folder = getcwd(NULL, 0);
	if (!folder)
		return diag_errno(diag, NULL, "cannot find the working directory");

	/* This points into folder, so it is empty once that has been cut back to the root. */
	const char *below = root ? text_below_folder(folder, text_equal(root, "/") ? "" : root) : NULL;
	int found = read_from(config, NULL, diag);
	while (found == 0 && below && *below) {
		*strrchr(folder, '/') = '\0';
		found = read_from(config, folder, diag);
	}
	return found < 0 ? found : 0;
}

const struct config_way *config_find_way(const struct config *config, const char *name)
{
	static const struct config_way normal = { .name = DEFAULT_WAY };
	size_t index;

	if (config->index && keyset_find(&config->index->ways, name, &index))
		return &config->ways.items[index];
	return text_equal(name, DEFAULT_WAY) ? &normal : NULL;
}

const struct config_test *config_find_test(const struct config *config, const char *name)
{
	size_t index;
	if (config->index && keyset_find(&config->index->tests, name, &index))
		return &config->tests.items[index];
	return NULL;
}

const char *config_env(const struct config *config)
{
	return text_getenv("TEST_ENV") ?: config->settings.plan.env;
}

void config_complete(const struct config *config, struct plan *plan)
{
	static const struct plan defaults = {
		.env = DEFAULT_ENV, .way = DEFAULT_WAY, .counter = "auto", .repeats = 1
	};

	plan->env = plan->env ?: config_env(config);
	plan_inherit(plan, &config->settings.plan, PLAN_ANY);
	plan_inherit(plan, &defaults, PLAN_ANY);
	plan_imply(plan);
}

const char *config_project(const struct config *config, const char *root)
{
	return config->folder ? text_from_folder(config->folder, root) : NULL;
}

void config_free(struct config *config)
{
	ARRAY_FOREACH(test, &config->tests) {
		if (test->ways.items != config->settings.ways.items)
			array_free(&test->ways);
		array_free(&test->variables);
		plan_free(&test->plan);
	}
	ARRAY_FOREACH(way, &config->ways)
		array_free(&way->variables);
	array_free(&config->tests);
	array_free(&config->ways);
	array_free(&config->windows);
	array_free(&config->renames);
	array_free(&config->settings.trunks);
	plan_free(&config->settings.plan);
	array_free(&config->settings.ways);
	if (config->index) {
		keyset_free(&config->index->ways);
		keyset_free(&config->index->tests);
	}
	arena_free(&config->arena);
	*config = (struct config){ 0 };
}
