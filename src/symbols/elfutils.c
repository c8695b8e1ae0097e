/* elfutils.c: loads libdw, which brings libelf with it, and fills the table of their functions. */
#include "symbols/elfutils.h"

#include <dlfcn.h>
#include <stdbool.h>

#define REMEDY "install the libraries of elfutils, which are the package libdw1 on Debian and Ubuntu"

struct elfutils elfutils;

int elfutils_load(struct diag *diag)
{
	static const struct {
		const char *name;
		void *slot;
	} functions[] = {
#define X(name) { #name, &elfutils.name },
		ELFUTILS_FUNCTIONS(X)
#undef X
	};
	static bool is_loaded;

	if (is_loaded)
		return 0;
	void *library = dlopen("libdw.so.1", RTLD_LAZY);
	if (!library)
		return diag_fail(diag, -ENOENT, REMEDY, "cannot name functions: %s", dlerror());
	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++) {
		void *function = dlsym(library, functions[i].name);
		if (!function)
			return diag_fail(diag, -ENOENT, REMEDY, "cannot name functions: %s", dlerror());
		*(void **)functions[i].slot = function;
	}
	is_loaded = true;
	return 0;
}
