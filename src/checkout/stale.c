/* stale.c: the products of a build are the objects among the leftovers, and the programs that the tests name.
 * They are suspect if one is older than a header or a makefile, on which any of them may depend, or if all
 * are older than some source. A compiler's list of dependencies vouches for all but the makefiles, and the
 * folder of a build system that tracks its own is trusted in all but its defaults. */
#include "checkout/stale.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/clock.h"
#include "util/text.h"

enum {
	MOST_VISITED = 20000
};

static const char *const makefiles[] = { "*.mk", "*[Mm]akefile", "*Makefile.am", NULL };
static const char *const headers[] = { "*.h", "*.hh", "*.hpp", "*.hxx", "*.inc", "*.def", NULL };
static const char *const single_sources[] = { "*.c",  "*.cc", "*.cpp", "*.cxx", "*.[sS]", "*.rs",
					      "*.go", "*.hs", "*.f90", "*.zig", NULL };

struct dated_file {
	const char *path; /* NULL if there is none */
	int64_t time_ns;
};

struct product_dates {
	struct dated_file oldest;
	struct dated_file oldest_unlisted, newest_unlisted; /* of those without a list of dependencies */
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

static bool is_product(const FTSENT *entry, const struct keyset *commands)
{
	const char *name = basename(entry->fts_path);
	bool is_product = text_ends_with(name, ".o");
	if (entry->fts_statp->st_mode & S_IXUSR)
		ARRAY_FOREACH(command, &commands->keys)
			is_product = is_product || strstr(command->bytes, name);
	return is_product;
}

/* A compiler leaves the dependencies beside an object, and automake in a folder there. */
static bool has_dependencies(const FTSENT *entry, struct arena *arena)
{
	const char *name = basename(entry->fts_path);
	int stem_length = entry->fts_pathlen - (text_ends_with(name, ".o") ? (int)strlen(".o") : 0);
	return exists(arena, ".d", stem_length, entry->fts_path) ||
	       exists(arena, ".deps", (int)(name - entry->fts_path), entry->fts_path);
}

static void keep_older(struct dated_file *kept, struct dated_file other)
{
	if (!kept->path || other.time_ns < kept->time_ns)
		*kept = other;
}

static void date_products(struct checkout *checkout, const struct keyset *commands, struct product_dates *ret)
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
		if (entry->fts_info != FTS_F || !is_product(entry, commands))
			continue;
		struct dated_file product = { arena_strdup(&checkout->arena,
							   text_from_folder(entry->fts_path,
									    checkout->project->root)),
					      clock_timespec_ns(entry->fts_statp->st_mtim) };
		keep_older(&ret->oldest, product);
		if (has_dependencies(entry, &arena))
			continue;
		keep_older(&ret->oldest_unlisted, product);
		if (product.time_ns >= ret->newest_unlisted.time_ns)
			ret->newest_unlisted = product;
	}
}

/* One of the sources that was written after the product; NULL if none was, or if this gate has built it. */
static const char *find_missed(struct checkout *checkout, const char *const *sources,
			       struct dated_file product)
{
	return product.path && product.time_ns < checkout->opened_ns
		       ? checkout_find_newer(checkout, sources, product.time_ns)
		       : NULL;
}

const char *checkout_suspect_stale(struct checkout *checkout, const struct keyset *commands)
{
	struct product_dates dates = { 0 };
	const char *source;
	date_products(checkout, commands, &dates);

	if ((source = find_missed(checkout, makefiles, dates.oldest)))
		return arena_printf(&checkout->arena, "%s is older than %s", dates.oldest.path, source);
	if ((source = find_missed(checkout, headers, dates.oldest_unlisted)))
		return arena_printf(&checkout->arena, "%s is older than %s", dates.oldest_unlisted.path,
				    source);
	source = find_missed(checkout, single_sources, dates.newest_unlisted);
	return source ? arena_printf(&checkout->arena, "nothing was built since %s changed", source) : NULL;
}

struct kept_defaults kept_defaults_of(const char *folder, const struct defaults_kind *kind)
{
	AUTO_FREE char *path = kind ? text_printf("%s/%s", folder, kind->part) : NULL;
	struct statx status;
	if (!path || statx(AT_FDCWD, path, 0, STATX_BTIME, &status) < 0 || !(status.stx_mask & STATX_BTIME))
		return (struct kept_defaults){ 0 };
	return (struct kept_defaults){ kind, clock_timespec_ns((struct timespec){
						     status.stx_btime.tv_sec, status.stx_btime.tv_nsec }) };
}

const char *checkout_suspect_defaults(struct checkout *checkout, const char *base,
				      const struct kept_defaults *kept)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture names = { 0 };
	if (!base || !kept->kind || !checkout_find_newer(checkout, kept->kind->files, kept->since_ns))
		return NULL;

	string_list_extend(&words, WORDS("diff", "--name-only", "-z", "--no-ext-diff", "--no-textconv", "-G",
					 kept->kind->lines, base, "--"));
	string_list_extend(&words, kept->kind->files);
	if (git_run(checkout->project->git, &(struct git_call){ .words = words.items }, &names,
		    &(struct diag){ 0 }) < 0 ||
	    !*names.out)
		return NULL;
	return arena_printf(
		&checkout->arena,
		"its folder was configured before %s changed, and keeps the defaults that it had then",
		names.out);
}
