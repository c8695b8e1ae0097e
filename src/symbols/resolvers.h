/* resolvers.h: the two halves of symbols_resolve(), with its contract. */
#pragma once

#include "symbols/symbols.h"

int resolve_in_file(const struct symbols_request *request, struct symbol *ret, struct arena *arena,
		    struct diag *diag);
void resolve_in_map(const struct symbols_request *request, struct symbol *ret, struct arena *arena);
