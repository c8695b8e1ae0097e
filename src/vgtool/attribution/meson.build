# What attribution adds to the tool's core. The tuned part calls the second list as it does the files of the heap.
attribution_sources = files('instrument.c', 'places.c', 'process.c')
tracking_sources = files('chain.c', 'records.c', 'tree.c')
