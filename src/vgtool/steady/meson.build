# What --steady adds to the tool's core, and the internals of Valgrind that it replaces for that.
steady_sources = files('steady.c')
steady_wrapped = []
