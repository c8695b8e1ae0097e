/* starter.c: the text of the starter file for each build system, and the files by which each system is
 * recognised. The rows are tried in order, and the last one fits any project. */
#include "config/starter.h"

#include "config/config.h"
#include "util/cleanup.h"
#include "util/file.h"

#define EXAMPLE_TEST                                                                            \
	"\n# Each test is a section. Give this one a command of your own, then uncomment it.\n" \
	"# [test example]\n"                                                                    \
	"# run = ./program input.txt\n"

#define OWN_FOLDER \
	"# A folder of its own, so that this commit and any other are configured alike. Put options here.\n"

/* The first whose markers exist is taken. */
static const struct starter {
	const char *marker;
	const char *system;
	const char *settings;
	const char *second_marker; /* may be NULL */
} starters[] = {
	{ "meson.build", "meson",
	  OWN_FOLDER "build = test -f build-perfward/build.ninja || meson setup build-perfward\n"
		     "driver = meson test -C build-perfward\n" },
	{ "CMakeLists.txt", "CMake",
	  OWN_FOLDER "build = cmake -B build-perfward && cmake --build build-perfward\n"
		     "driver = ctest --test-dir build-perfward\n" },
	{ "Cargo.toml", "cargo", "driver = cargo test\n" },
	{ "Makefile.am", "automake",
	  "# Run ./configure first. Another commit is configured with the same arguments.\n"
	  "driver = make check\n",
	  "config.status" },
	{ "Makefile.am", "automake",
	  "# Put configure's arguments here, so that this commit and any other are configured alike.\n"
	  "build = test -f Makefile || { autoreconf --install && ./configure; } && make\n"
	  "driver = make check\n" },
	{ "Makefile", "make", "build = make\n" EXAMPLE_TEST },
	{ ".", NULL, "# build = a command that builds a fresh checkout\n" EXAMPLE_TEST },
};

static const char windows[] =
	"\n# An instruction count fails when it rises by over 1%; the other metrics are only recorded.\n"
	"# A rule changes that for the series that it matches:\n"
	"# [window]\n"
	"# test = *\n"
	"# metric = max-rss\n"
	"# window = +10%\n";

int starter_write(const char **ret_system, struct diag *diag)
{
	const struct starter *starter = starters;
	while (starter->system &&
	       (access(starter->marker, F_OK) < 0 || access(starter->second_marker ?: ".", F_OK) < 0))
		starter++;
	*ret_system = starter->system;

	AUTO_FCLOSE FILE *out = fopen(CONFIG_FILE_NAME, "wxe");
	if (!out)
		return diag_errno(diag, errno == EEXIST ? "edit it, or remove it to start again" : NULL,
				  "cannot create '" CONFIG_FILE_NAME "'");
	fprintf(out,
		"# 'perfward gate' builds, runs the tests and judges them. See perfward.ini(5).\n[settings]\n%s%s",
		starter->settings, windows);
	int result = file_close(&out, CONFIG_FILE_NAME, diag);
	if (result < 0)
		unlink(CONFIG_FILE_NAME);
	return result;
}
