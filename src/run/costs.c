/* costs.c: what --costs adds to a run. */
