/* demangle.h: from the symbols that compilers make to the names that people wrote. */
#pragma once

#include "util/arena.h"

/* Replaces each name with a copy in the arena, which is demangled if it is a symbol of C++ or of Rust. That
 * takes the program c++filt. Without it the names are still right, only harder to read. */
void demangle_all(const char **names, size_t count, struct arena *arena);
