# What --costs adds to the tool's core. The tuned part calls the second list in the middle of the program's code.
costs_sources = files('calls.c', 'costs.c', 'elf.c', 'hooks.c', 'observe.c')
heap_sources = files('blocks.c', 'heap.c')
