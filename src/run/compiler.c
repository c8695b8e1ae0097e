/* compiler.c: the patterns by which the calls of gcc, clang and their kin are read. They need only tell
 * sources from the values of options, and real compilations from the probes of configure, CMake and meson. */
#include "run/compiler.h"

#include <string.h>

#include "util/array.h"
#include "util/cleanup.h"
#include "util/text.h"

static const char *const source_patterns[] = {
	"*.[cCmMsSidfF]", "*.cc",  "*.cp",    "*.cpp",       "*.cxx",       "*.c++", "*.cppm", "*.ii",
	"*.mm",           "*.cu",  "*.sx",    "*.[fF]9[05]", "*.[fF]0[38]", "*.hs",  "*.lhs",  "*.rs",
	"*.go",           "*.zig", "*.swift", "*.ml",        "*.vala",      NULL,
};

/* The next word is the option's value, and so is no source. */
static const char *const valued_options[] = {
	"-o",          "-M[FTQJ]",   "-[IDULlxuT]",   "-include",        "-imacros", "-isystem",
	"-iquote",     "-idirafter", "-isysroot",     "-Xlinker",        "-Xclang",  "-Xpreprocessor",
	"-Xassembler", "-dumpbase",  "-dumpbase-ext", "-main-file-name", NULL,
};

static const char *const questions[] = {
	"-E",
	"-M",
	"-MM",
	"-###",
	"--version",
	"-qversion",
	"--numeric-version",
	"--info",
	"--help*",
	"-Wl,--version",
	"-Wl,-v",
	"-Wl,--help",
	"-dumpversion",
	"-dumpfullversion",
	"-dumpmachine",
	"-dumpspecs",
	"-print-*",
	"--print*",
	"-",
	"/dev/null",
	NULL,
};

/* Questions only where there is nothing to compile. */
static const char *const greetings[] = { "-v", "-V", "-vV", "-version", NULL };

static const char *const probe_files[] = {
	"conftest", "conftest.*", "*/conftest.*", "conftest[0-9].*", "*/conftest[0-9].*", NULL,
};

static const char *const probe_folders[] = {
	"*CMakeFiles/CMakeTmp*", "*CMakeFiles/CMakeScratch*", "*CMakeFiles/*CompilerId*",
	"*CMakeFiles/cmTC_*",    "*meson-private*",           NULL,
};

static const char *const build_marks[] = { "CMakeCache.txt", "meson-private", "config.status", NULL };
static const char *const project_marks[] = { "CMakeLists.txt", "meson.build", "configure", "perfward.ini",
					     NULL };

struct compiler_call {
	const char *first_source;
	size_t n_sources;
	const char *output;
	bool asks;
	bool greets;
};

static struct compiler_call read_call(const char *const *command)
{
	struct compiler_call call = { 0 };

	for (const char *const *word = command + 1; *word; word++) {
		if (text_matches_any(valued_options, *word) && word[1]) {
			if (text_equal(*word, "-o"))
				call.output = word[1];
			word++;
		} else if (**word != '-' && text_matches_any(source_patterns, *word)) {
			call.first_source = call.first_source ?: *word;
			call.n_sources++;
		} else {
			call.asks |= text_matches_any(questions, *word);
			call.greets |= text_matches_any(greetings, *word);
		}
	}
	return call;
}

const char *compiler_main_file(const char *const *command)
{
	struct compiler_call call = read_call(command);
	return call.n_sources == 1 ? call.first_source : call.output ?: call.first_source;
}

bool compiler_is_asked(const char *const *command)
{
	AUTO_FREE char *here = getcwd(NULL, 0);
	struct compiler_call call = read_call(command);

	if (call.asks || (call.greets && !call.first_source && !call.output))
		return true;
	return text_matches_any(probe_files, call.first_source) ||
	       text_matches_any(probe_files, call.output) ||
	       text_matches_any(probe_folders, call.first_source) ||
	       text_matches_any(probe_folders, call.output) || text_matches_any(probe_folders, here);
}

/* Whether the first length bytes of path are a folder that holds one of the marks. */
static bool is_marked(const char *path, size_t length, const char *const *marks)
{
	for (; *marks; marks++) {
		AUTO_FREE char *mark = text_printf("%.*s/%s", (int)length, path, *marks);
		if (access(mark, F_OK) == 0)
			return true;
	}
	return false;
}

/* Whether the first length bytes of path are folder or one of its ancestors. */
static bool holds(const char *path, size_t length, const char *folder)
{
	return strncmp(path, folder, length) == 0 && (folder[length] == '/' || !folder[length]);
}

/* The end of path, from the top of its build folder or checkout, else from its outermost build file, else
 * from where it branches off here. */
static const char *below_top(const char *path, const char *here, const char *root)
{
	bool in_root = root && holds(root, strlen(root), path);
	const char *below_project = NULL;
	const char *below_common = NULL;

	for (size_t length = strlen(path); length-- > 0;) {
		if (path[length] != '/')
			continue;
		/* Inside our own checkout, the .git of a submodule is no top. */
		bool is_top = in_root ? length == strlen(root) : is_marked(path, length, WORDS(".git"));
		if (is_top || is_marked(path, length, build_marks))
			return path + length + 1;
		if (is_marked(path, length, project_marks))
			below_project = path + length + 1;
		if (!below_common && holds(path, length, here))
			below_common = path + length + 1;
	}
	return below_project ?: below_common;
}

const char *compiler_name_file(const char *path, const char *cwd, const char *root, struct arena *arena)
{
	/* Only the folder is resolved: an output does not exist yet, and a source may be a link. */
	const char *base = basename(path);
	AUTO_FREE char *here = realpath(cwd ?: ".", NULL);
	AUTO_FREE char *spelt = text_printf("%s/%.*s", *path == '/' ? "" : here ?: ".", (int)(base - path), path);
	AUTO_FREE char *folder = realpath(spelt, NULL);
	AUTO_FREE char *full = folder ? text_printf("%s/%s", folder, base) : NULL;

	const char *name = here && full && *base ? below_top(full, here, root) : NULL;
	return arena_strdup(arena, name ?: path);
}
