// All that is known of one point: its figures, the commits behind its change, what allowed that, how its
// conditions differ, and its causes.

const MOST_SPANNED = 5;

const section = (kind, lead, ...children) => html("div", { class: `section ${kind}` }, html("p", {}, lead), ...children);

function commitLine({ commit, subject, modified }) {
	return [!modified && commitNode(commit), " ", html("span", { class: "subject" }, subject)];
}

function figuresOf(point, unit) {
	const { judged, previous, timing, event } = point;
	const sincePrevious = previous && !point.isOnlyBase && hasValue(point) && percent(changeFraction(previous.value, point.value));
	const change = judged ? !Number.isNaN(judged.change) && percent(judged.change) : timing ? percent(timing.change) : sincePrevious;
	const figures = [
		[judged ? "Actual" : "Value", quantity(point.value, unit)],
		["Expected", Number.isFinite(judged?.expected) && quantity(judged.expected, unit)],
		["Drift", event?.isDrift && percent(event.change)],
		[event?.isDrift ? "Last step" : "Change", change],
		["95% interval", intervalText(timing) && `${intervalText(timing)}, ${timing.pairs} pairs`],
		["Window", windowText(point, unit)],
		["Verdict", judged?.words ?? (event && verdictText(event))],
	].filter(([, text]) => text);
	return html("dl", { class: "figures" }, figures.map(([name, text]) => html("div", {}, html("dt", {}, name), html("dd", {}, text))));
}

function stepLines(step) {
	if (!step) return [];
	const whose = Number.isNaN(step.own) ? "" : ` Only ${percent(step.own)} of it came here, and the rest at the commits around.`;
	return [
		`A step of ${percent(step.change)} to a new level.${whose}`,
		step.otherCompany && "Other cases came or went here, which can move the cost of a first use.",
	];
}

// The place of the value that the point is set against.
function startOf({ place, judged, timing, previous }) {
	if (judged?.baseline) return placeOf(judged.baseline);
	return timing?.span ? place - timing.span : previous?.place;
}

function spanSection(point, points) {
	const start = startOf(point);
	if (!hasValue(point) || point.isOnlyBase || !(start >= 0 && point.place - start > 1)) return null;
	const measured = new Set(points.filter(hasValue).map(({ place }) => place));
	const spanned = Array.from({ length: point.place - start }, (_, i) => point.place - i);
	const unmeasured = spanned.filter((place) => !measured.has(place)).length;
	const [since, commit] = [start, point.place].map((place) => commits[place].commit);
	const lead = [
		`The change is that of ${counted(spanned.length, "commit")} since `,
		commitNode(since),
		unmeasured > 0 && `, of which ${digits(unmeasured, 9)} ${unmeasured === 1 ? "was" : "were"} not measured`,
		point.isNotable && unmeasured === spanned.length - 1 ? ". It is not known which made it. " : ". ",
		forgeLink("range", { since, commit }, "Compare"),
	];
	const itemOf = (place) => html("li", {}, commitLine(commits[place]), !measured.has(place) && html("small", {}, " not measured"));
	return section("spanned", lead, shortList({}, spanned, itemOf, MOST_SPANNED));
}

function driftSection(drift, points) {
	const lead = [
		`It has drifted by ${percent(drift.change)} over ${counted(drift.points, "measured commit")} since `,
		commitNode(drift.since),
		`, against a budget of ${digits(drift.budget * 100, 6)}%. The largest steps:`,
	];
	const itemOf = (step) => {
		const point = points.find(({ place }) => place === placeOf(step.commit));
		const skipped = point?.place - point?.previous?.place - 1;
		const doubt = skipped > 0 && html("small", {}, ` with ${counted(skipped, "unmeasured commit")} before it`);
		return html("li", {}, html("b", {}, percent(step.change)), " ", commitLine(step), doubt);
	};
	return section("drifted", lead, html("ul", {}, drift.contributors.map(itemOf)));
}

// An allowance in a file, or on a merged branch, is not itself the commit that brought it.
function allowanceSection({ allowedBy, allowances }) {
	const lines = allowances.map(({ source, place }) => {
		const bringer = commits[place];
		const isItsMessage = source === `commit ${shortCommit(bringer.commit)}`;
		const lead = source === allowedBy ? "Allowed by " : "Named by an allowance in ";
		return [lead, ...(isItsMessage ? ["commit "] : [...withCommits(source), ", which came with "]), ...commitLine(bringer)];
	});
	if (allowedBy && !allowances.some(({ source }) => source === allowedBy)) lines.unshift(["Allowed by ", ...withCommits(allowedBy)]);
	return lines.map((line) => section("allowed", line));
}

function conditionsSection({ judged, previous, event }) {
	const other = judged?.differences ? judged.baseline : commits[previous?.place]?.commit;
	const lead = ["The conditions changed", ...(other ? [" since ", commitNode(other)] : []), ". The two values are not alike, so their difference need not be the code's."];
	return section("unlike", lead, html("ul", {}, event.differences.map((line) => html("li", {}, line))));
}

// A file outside the repository has an absolute path.
function sourceNode({ file, line }, commit) {
	const text = joined([file, line], ":");
	const isOnForge = !commit.modified && !/^\/|(^|\/)\.\.(\/|$)/.test(file);
	return (isOnForge && forgeLink("line", { commit: commit.commit, file, line: String(line ?? 1) }, text)) || text;
}

function causesSection(causes, commit) {
	const scaled = scaleOf(causes.unit) && causes.unit;
	const amount = (change) => `${causes.sampled ? "≈ " : ""}${signed(change, scaled || undefined)}`;
	const itemOf = (cause) => {
		const calls = joined([cause.through && `mostly in ${cause.through}`, cause.caller && `called by ${cause.caller}`], "; ");
		const about = [html("code", {}, cause.function), " ", cause.file ? sourceNode(cause, commit) : cause.object && `in ${cause.object}`, " ", cause.touched && html("mark", {}, "edited")];
		return html("li", {}, html("b", {}, amount(cause.change)), html("span", {}, about, html("small", {}, calls)));
	};
	const lead = [
		Number.isFinite(causes.change) ? joined([`Causes of ${amount(causes.change)}`, !scaled && causes.unit], " ") : "Causes",
		...(causes.baseline ? [" against ", commitNode(causes.baseline)] : []),
		causes.sampled && ", estimated from samples",
	];
	return section("causes", lead, html("ul", {}, causes.functions.map(itemOf)), causes.remark && html("p", { class: "remarks" }, causes.remark));
}

function remarksOf({ judged, event, isOnlyBase }) {
	const basis = judged && joined([`window ${judged.window ?? "none"}`, `baseline ${shortCommit(judged.baseline ?? "none")}`, judged.counter && `counter ${judged.counter}`], ", ");
	const untimed = isOnlyBase && "It was timed only as the base of a later commit, so its own change is not known.";
	const lines = [untimed, ...stepLines(event?.step), ...(judged?.remarks ?? []), basis].filter(Boolean);
	return html("div", { class: "remarks" }, lines.map((line) => html("p", {}, withCommits(line))));
}

function pointDetails(point, points, unit) {
	const { event, judged } = point;
	const commit = commits[point.place];
	return [
		html("h3", {}, commitLine(commit), html("small", {}, dateOf(commit))),
		figuresOf(point, unit),
		remarksOf(point),
		event?.differences && conditionsSection(point),
		event && allowanceSection(event),
		event?.causes && causesSection(event.causes, commit),
		judged?.drift ? driftSection(judged.drift, points) : spanSection(point, points),
	];
}
