/* contract.h: the words that perfward and its preloaded hooks must agree on. */
#pragma once

/* The variable that tells a hook what to do, as "PROGRAM/SETTING". The program is named without its folder.
 */
#define HOOK_SETTING "PERFWARD_HOOK"

/* The value of an LD_BIND_NOW that is not the user's. */
#define HOOK_BINDS_NOW "perfward"

/* What a hook prints when it has done its job. */
#define HOOK_SUCCESS "\nperfward's hook has succeeded\n"

/* The settings of the probe. */
#define PROBE_CATCH2 "catch2"
#define PROBE_DOCTEST "doctest"
