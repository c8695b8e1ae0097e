/* symbols.c: sends a request for names to the reader of files, or to that of a runtime's map. */
#include "symbols/resolvers.h"

int symbols_resolve(const struct symbols_request *request, struct symbol *ret, struct arena *arena,
		    struct diag *diag)
{
	if (request->path)
		return resolve_in_file(request, ret, arena, diag);
	if (request->folder)
		resolve_in_map(request, ret, arena);
	return 0;
}
