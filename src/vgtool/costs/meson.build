# What --costs adds to the tool's core. The tuned part calls the second list while the vector registers hold the
# program's values, so those files are compiled to leave them alone.
costs_sources = files('calls.c', 'costs.c', 'elf.c', 'hooks.c', 'observe.c')
heap_sources = files('blocks.c', 'heap.c')
