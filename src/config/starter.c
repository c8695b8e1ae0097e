/* starter.c: the text of the starter file for each build system, and the files by which each system is
 * recognised. The rows are tried in order, and the last one fits any project. */
#include "config/starter.h"

#include <glob.h>

#include "config/config.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define EXAMPLE_TEST                                                                            \
	"\n# Each test is a section. Give this one a command of your own, then uncomment it.\n" \
	"# [test example]\n"                                                                    \
	"# run = ./program input.txt\n"

#define OWN_FOLDER \
	"# A folder of its own, so that this commit and any other are configured alike. Put options here.\n"

#define MAKEFILES "{GNUmakefile,makefile,Makefile}"
#define PYTEST "driver = pytest\n"

/* The first whose markers exist is taken. A marker is a glob. */
static const struct starter {
	const char *marker;
	const char *system;
	const char *settings;
	const char *second_marker; /* may be NULL */
	const char *text;          /* a glob for some line of the first marker; may be NULL */
} starters[] = {
	{ "meson.build", "meson",
	  OWN_FOLDER "build = test -f build-perfward/build.ninja || meson setup build-perfward\n"
		     "driver = meson test -C build-perfward\n" },
	{ "CMakeLists.txt", "CMake",
	  OWN_FOLDER "build = cmake -B build-perfward && cmake --build build-perfward\n"
		     "driver = ctest --test-dir build-perfward\n" },
	{ "Cargo.toml", "cargo nextest", "driver = cargo nextest run\n", ".config/nextest.toml" },
	{ "Cargo.toml", "cargo",
	  "# 'cargo nextest run' and 'cargo bench' are drivers too.\ndriver = cargo test\n" },
	{ "go.mod", "Go", "# Add '-bench .' for the benchmarks.\ndriver = go test ./...\n" },
	{ "package.json", "node:test", "driver = node --test\n", .text = "*node *--test*" },
	{ "{pytest.ini,conftest.py,pyproject.toml,setup.py,setup.cfg,tox.ini}", "pytest", PYTEST },
	{ "Makefile.am", "automake",
	  "# Run ./configure first. Another commit is configured with the same arguments.\n"
	  "driver = make check\n",
	  "config.status" },
	{ "Makefile.am", "automake",
	  "# Put configure's arguments here, so that this commit and any other are configured alike.\n"
	  "build = test -f Makefile || { autoreconf --install && ./configure; } && make\n"
	  "driver = make check\n" },
	{ MAKEFILES, "make", "driver = make check\n", .text = "check[ :]*" },
	{ MAKEFILES, "make", "driver = make test\n", .text = "test[ :]*" },
	{ "{,test/,tests/}{test_*.py,*_test.py}", "pytest", PYTEST },
	{ "{,test/}*.test.{js,mjs,cjs}", "node:test", "driver = node --test\n", .text = "*node:test*" },
	{ "test/*.{js,mjs,cjs}", "node:test", "driver = node --test\n", .text = "*node:test*" },
	{ MAKEFILES, "make", "build = make\n" EXAMPLE_TEST },
	{ ".", NULL, "# build = a command that builds a fresh checkout\n" EXAMPLE_TEST },
};

static const char windows[] =
	"\n# An instruction count fails when it rises by over 1%, and times and costs have windows of their own.\n"
	"# A rule changes that for the series that it matches:\n"
	"# [window]\n"
	"# test = *\n"
	"# metric = max-rss\n"
	"# window = +10%\n";

static bool has_line(const char *path, const char *glob)
{
	AUTO_FCLOSE FILE *in = fopen(path, "re");
	AUTO_FREE char *line = NULL;

	for (size_t size = 0; in && getline(&line, &size, in) > 0;)
		if (text_matches(glob, line))
			return true;
	return false;
}

static bool has_marker(const char *marker, const char *text)
{
	AUTO(globfree) glob_t found = { 0 };

	glob(marker, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!text || has_line(found.gl_pathv[i], text))
			return true;
	return false;
}

int starter_write(const char **ret_system, struct diag *diag)
{
	const struct starter *starter = starters;
	while (starter->system && !(has_marker(starter->marker, starter->text) &&
				    has_marker(starter->second_marker ?: ".", NULL)))
		starter++;
	*ret_system = starter->system;

	AUTO_FCLOSE FILE *out = fopen(CONFIG_FILE_NAME, "wxe");
	if (!out)
		return diag_errno(diag, errno == EEXIST ? "edit it, or remove it to start again" : NULL,
				  "cannot create '" CONFIG_FILE_NAME "'");
	fprintf(out,
		"# 'perfward gate' builds, runs the tests and judges them. See perfward.ini(5).\n[settings]\n"
		"# As --full: compare time and costs too, hold tests steady, tell their cases apart, and explain failures.\n"
		"full = yes\n%s%s",
		starter->settings, windows);
	int result = file_close(&out, CONFIG_FILE_NAME, diag);
	if (result < 0)
		unlink(CONFIG_FILE_NAME);
	return result;
}
