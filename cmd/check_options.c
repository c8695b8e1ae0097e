/* check_options.c: replay takes only the options of the policy, compare those and --allow-file, and check all
 * of them. Macros hold the shared rows, so that each is written once. */
#include "check_options.h"

#include "report/report.h"
#include "window/window.h"

/* clang-format off */
#define POLICY_OPTIONS \
	{ "window", 0, "[GLOB=]SPEC", \
	  "what the metrics that match may do:" WINDOW_SYNTAXES " as in 2%, +2% or -2%,floor=N; the last match wins", \
	  OPTION_FIELD(struct check_options, windows) }, \
	{ "ignore", 0, "WHICH", "let these changes pass", OPTION_FIELD(struct check_options, ignore), \
	  .env = "IGNORE_PERF_FAILURES", .choices = "increases|decreases|all" }, \
	{ "strict", 0, NULL, "fail a series that is new or missing", OPTION_FIELD(struct check_options, strict) }

#define VERDICT_OPTIONS \
	POLICY_OPTIONS, \
	{ "allow-file", 0, "FILE", "also read allowances from this file, such as a pull request's description", \
	  OPTION_FIELD(struct check_options, allow_files) }
/* clang-format on */

const struct option_spec policy_option_specs[] = {
	POLICY_OPTIONS,
	{ 0 },
};

const struct option_spec verdict_option_specs[] = {
	VERDICT_OPTIONS,
	{ 0 },
};

const struct option_spec check_option_specs[] = {
	VERDICT_OPTIONS,
	{ "baseline", 0, "REV", "start the search for baselines at this commit, or outside git this label",
	  OPTION_FIELD(struct check_options, baseline), .env = "PERF_BASELINE_COMMIT" },
	{ "into", 0, "BRANCH",
	  "judge against the merge base with this branch; by default that of the request, or the remote's default",
	  OPTION_FIELD(struct check_options, into), .env = "PERFWARD_INTO" },
	{ "ci-env", 0, "ENV",
	  "where a commit has no run of a series, take this env of GHC's refs/notes/ci/perf",
	  OPTION_FIELD(struct check_options, ci_env), .env = "PERFWARD_CI_ENV" },
	{ "drift", 0, "BUDGET",
	  "fail a series that has crept further than this in steps that passed: 3%, or off",
	  OPTION_FIELD(struct check_options, drift), .env = "PERFWARD_DRIFT" },
	{ "drift-span", 0, "N", "how many commits back the drift is taken; 50 by default",
	  OPTION_FIELD(struct check_options, drift_span), .least = 2 },
	{ 0 },
};

const struct option_spec selection_option_specs[] = {
	{ "env", 0, "ENV", "only this kind of machine; by default each that has runs",
	  OPTION_FIELD(struct check_selection, env), .env = "PERFWARD_ENV" },
	{ "way", 'w', "WAY", "only this build or run variant", OPTION_FIELD(struct check_selection, way) },
	{ 0 },
};

const struct option_spec output_option_specs[] = {
	{ "format", 0, "FORMAT", "the form of the report", OPTION_FIELD(struct check_outputs, format),
	  .choices = REPORT_FORMAT_NAMES },
	{ "output", 'o', "[FORMAT=]FILE",
	  "write the report to a file; with FORMAT=, one more report beside it",
	  OPTION_FIELD(struct check_outputs, files) },
	{ "verbose", 'v', NULL, "list every series, not only those that need a look",
	  OPTION_FIELD(struct check_outputs, verbose) },
	{ 0 },
};
