/* stale.c: the products of a build are the objects among the leftovers, and the programs that the tests name.
 * They are suspect if one is older than a header or a makefile, on which any of them may depend, or if all
 * are older than some source. Those of a build that tracks its own dependencies are trusted. */
#include "checkout/stale.h"

#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/clock.h"
#include "util/text.h"

enum {
	MOST_VISITED = 20000
};

static const char *const shared_sources[] = { "*.h",   "*.hh", "*.hpp",        "*.hxx", "*.inc",
					      "*.def", "*.mk", "*[Mm]akefile", NULL };
static const char *const single_sources[] = { "*.c",  "*.cc", "*.cpp", "*.cxx", "*.[sS]", "*.rs",
					      "*.go", "*.hs", "*.f90", "*.zig", NULL };

struct dated_file {
	const char *path; /* NULL if there is none */
	int64_t time_ns;
};

DEFINE_CLEANUP(FTS *, fts_close)

static bool exists(struct arena *arena, const char *ending, int length, const char *path)
{
	return access(arena_printf(arena, "%.*s%s", length, path, ending), F_OK) == 0;
}

/* CACHEDIR.TAG marks cargo's folder, and pyvenv.cfg one of Python's. */
static bool is_trusted_folder(const FTSENT *entry, struct arena *arena)
{
	bool is_trusted = *entry->fts_name == '.' || text_equal(entry->fts_name, "node_modules");
	for (const char *const *sign =
		     WORDS("/build.ninja", "/CMakeFiles", "/config.status", "/CACHEDIR.TAG", "/pyvenv.cfg");
	     *sign; sign++)
		is_trusted = is_trusted || exists(arena, *sign, entry->fts_pathlen, entry->fts_path);
	return is_trusted;
}

static bool is_product_in_doubt(const FTSENT *entry, const struct keyset *commands, struct arena *arena)
{
	const char *name = basename(entry->fts_path);
	bool is_object = text_ends_with(name, ".o"), is_named = false;
	if (!is_object && (entry->fts_statp->st_mode & S_IXUSR))
		ARRAY_FOREACH(command, &commands->keys)
			is_named = is_named || strstr(command->bytes, name);
	if (!is_object && !is_named)
		return false;

	/* A compiler leaves the dependencies beside an object, and automake in a folder there. */
	int stem_length = entry->fts_pathlen - (is_object ? (int)strlen(".o") : 0);
	return !exists(arena, ".d", stem_length, entry->fts_path) &&
	       !exists(arena, ".deps", (int)(name - entry->fts_path), entry->fts_path);
}

static void date_products(struct checkout *checkout, const struct keyset *commands,
			  struct dated_file *ret_oldest, struct dated_file *ret_newest)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_ARRAY string_list roots = { 0 };
	ARRAY_FOREACH(name, &checkout->leftovers)
		words_add(&roots, &arena, "%s/%.*s", checkout->project->root,
			  (int)strlen(*name) - text_ends_with(*name, "/"), *name);
	AUTO(fts_closep)
	FTS *walk =
		roots.count ? fts_open((char *const *)roots.items, FTS_PHYSICAL | FTS_NOCHDIR, NULL) : NULL;

	FTSENT *entry;
	for (size_t count = 0; walk && count < MOST_VISITED && (entry = fts_read(walk)); count++) {
		if (entry->fts_info == FTS_D && is_trusted_folder(entry, &arena))
			fts_set(walk, entry, FTS_SKIP);
		if (entry->fts_info != FTS_F || !is_product_in_doubt(entry, commands, &arena))
			continue;
		struct dated_file product = { arena_strdup(&checkout->arena,
							   text_from_folder(entry->fts_path,
									    checkout->project->root)),
					      clock_timespec_ns(entry->fts_statp->st_mtim) };
		if (!ret_oldest->path || product.time_ns < ret_oldest->time_ns)
			*ret_oldest = product;
		if (product.time_ns >= ret_newest->time_ns)
			*ret_newest = product;
	}
}

const char *checkout_suspect_stale(struct checkout *checkout, const struct keyset *commands)
{
	struct dated_file oldest = { 0 }, newest = { 0 };
	date_products(checkout, commands, &oldest, &newest);
	if (!oldest.path || oldest.time_ns >= checkout->opened_ns)
		return NULL;

	const char *source = checkout_find_newer(checkout, shared_sources, oldest.time_ns);
	if (source)
		return arena_printf(&checkout->arena, "%s is older than %s", oldest.path, source);
	source = newest.time_ns < checkout->opened_ns
			 ? checkout_find_newer(checkout, single_sources, newest.time_ns)
			 : NULL;
	return source ? arena_printf(&checkout->arena, "nothing was built since %s changed", source) : NULL;
}
