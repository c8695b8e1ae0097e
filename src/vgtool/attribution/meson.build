# What attribution adds to the tool's core. The tuned part calls the second list in the middle of the program's code.
attribution_sources = files('instrument.c', 'maps.c', 'places.c', 'process.c', 'python_find.c')
tracking_sources = files('chain.c', 'python_code.c', 'python_frames.c', 'records.c', 'tree.c')
