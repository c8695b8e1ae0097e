/* exact_costs.c: reads the costs beside instructions from the ledger. */
