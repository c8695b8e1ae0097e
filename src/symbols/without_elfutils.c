/* without_elfutils.c: stands in for the readers of programs and libraries in a build that lacks elfutils. */
#include "symbols/resolvers.h"

int resolve_in_file(const struct symbols_request *request, struct symbol *ret, struct arena *arena,
		    struct diag *diag)
{
	(void)request;
	(void)ret;
	(void)arena;
	return diag_fail(
		diag, -ENOTSUP,
		"install the headers of elfutils (libdw-dev on Debian and Ubuntu), and build perfward again",
		"cannot name functions: perfward was built without elfutils");
}
