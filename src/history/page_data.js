// Reads the data that page.c writes. Each series gets its events at once, since the filter needs them, and its
// points only when it is drawn. A "place" is an index of the commits, which include those that were not measured.

const [summary, ...allSeries] = JSON.parse(document.getElementById("data").textContent);
const shared = allSeries.pop();
const { commits, places } = summary.line;

// The judged revision is the last of the commits, or comes after them.
if (summary.state !== "unjudged" && (summary.modified || commits.at(-1)?.commit !== summary.commit))
	commits.push({
		commit: summary.commit,
		subject: summary.modified ? "Modified files" : "The revision checked",
		modified: summary.modified,
	});
const lastPlace = commits.length - 1;

const isHash = (name) => /^[0-9a-f]{40,}$/.test(name);
const shortCommit = (name) => (isHash(name) ? name.slice(0, 10) : name);
const placesByName = new Map(commits.flatMap(({ commit, modified }, place) => (modified ? [] : [[shortCommit(commit), place]])));
const placeOf = (name) => placesByName.get(shortCommit(name));

// page_rows.c describes the rows, and has these two numbers too.
const EXACT_LIMIT = 4e15;
const TIMING_SCALE = 1e6;

function unpackFields(text = "") {
	const fields = new Array(places.length).fill(NaN);
	let at = 0;
	for (const run of text.split(",")) {
		const [field, count = 1] = run.split("*");
		fields.fill(parseInt(field, 36), at, (at += Number(count)));
	}
	return fields;
}

function unpackRow(text, values) {
	let [previous, itsBaseline, baseline] = [0, 0, 0];
	return unpackFields(text).map((field, at) => {
		const predicted = baseline === itsBaseline ? previous : Math.trunc((previous * baseline) / itsBaseline);
		const number = field + (Math.abs(predicted) < EXACT_LIMIT ? predicted : 0);
		if (!Number.isNaN(number)) [previous, itsBaseline] = [number, baseline];
		if (values && !Number.isNaN(values[at])) baseline = values[at];
		return number;
	});
}

const hasValue = (point) => Number.isFinite(point.value);

// The judged value replaces whatever the history has at the last place.
function withJudged(points, verdict, more) {
	if (!verdict) return points;
	return [...points.filter((point) => point.place < lastPlace), { place: lastPlace, value: verdict.actual ?? NaN, ...more }];
}

// All that a sparkline needs.
function valuesOf({ history, verdict }) {
	const points = unpackRow(history?.values).map((value, at) => ({ place: places[at], value: value / 10 ** history?.tens }));
	return withJudged(points, verdict).filter(hasValue);
}

function timingsOf(rows) {
	const [change, low, high, pairs, span] = ["change", "low", "high", "pairs", "span"].map((row) => unpackRow(rows[row]));
	const fraction = (row, at) => row[at] / TIMING_SCALE;
	return pairs.map((count, at) =>
		count > 0 ? { change: fraction(change, at), low: fraction(low, at), high: fraction(high, at), pairs: count, span: span[at] } : undefined,
	);
}

// An allowance may name many series that it was not needed for, and those do not count as allowed.
const isAllowed = (event) => Boolean(event.allowedBy);

// A drift fails every commit until it is allowed, which is no news after the first failure.
function onlyRepeats({ event, previous, judged }) {
	return event.isDrift && previous?.event?.fails && !(judged || event.step || event.differences || event.causes || event.allowances.length > 0);
}

// A point for each commit at which the series has a value or an event, and for the judged revision.
function pointsOf({ history, verdict, events }) {
	const values = unpackRow(history?.values);
	const [lower, upper] = [history?.lower, history?.upper].map((row) => unpackRow(row, values));
	const timings = history?.timings ? timingsOf(history.timings) : [];
	const scale = 10 ** history?.tens;
	const stored = places.map((place, at) => ({
		place,
		value: values[at] / scale,
		lower: lower[at] / scale,
		upper: upper[at] / scale,
		timing: timings[at],
		isOnlyBase: timings.length > 0 && !timings[at],
	}));
	const points = withJudged(stored, verdict, { lower: verdict?.lower ?? NaN, upper: verdict?.upper ?? NaN, timing: verdict?.timing, judged: verdict });
	const eventsByPlace = new Map(events.map((event) => [event.place, event]));
	let previous;
	for (const point of points) {
		Object.assign(point, { event: eventsByPlace.get(point.place), previous });
		point.isNotable = Boolean(point.event) && !onlyRepeats(point);
		if (hasValue(point)) previous = point;
	}
	return points.filter((point) => hasValue(point) || point.event || point.judged);
}

// The verdict of check, in the form of a replayed one. Its span is not known if it starts before the first commit.
function judgedVerdict({ words, name, pass, allowedBy, drift, change, baseline }) {
	const since = drift?.since ?? baseline;
	const span = since ? lastPlace - placeOf(since) : 1;
	return { words, name, pass, allowedBy, since, span, change: drift?.change ?? change };
}

// An event is all that is worth telling of one series at one commit. Its change and span are those of its step,
// unless that was gradual and a verdict has a better answer.
function eventsOf({ history, verdict }) {
	const found = new Map();
	const eventAt = (place) => found.get(place) ?? found.set(place, { place, allowances: [] }).get(place);
	for (const { at, step, allowance, differences, causes, verdict: replayed } of history?.events ?? []) {
		if (replayed && verdict && places[at] === lastPlace) continue;
		const event = eventAt(places[at]);
		if (step) event.step = { ...step, change: Number(step.change), own: Number(step.own) };
		if (allowance) event.allowances.push(allowance);
		if (differences !== undefined) event.differences = shared[differences];
		if (causes !== undefined) event.causes = shared[causes];
		if (replayed) event.verdict = { ...shared[replayed[0]], change: Number(replayed[1]) };
	}
	if (verdict && verdict.standing !== "quiet") eventAt(lastPlace).verdict = judgedVerdict(verdict);
	if (verdict?.differences) eventAt(lastPlace).differences = verdict.differences;
	if (verdict?.causes !== undefined) eventAt(lastPlace).causes = shared[verdict.causes];

	for (const event of found.values()) {
		const { step, verdict: judged } = event;
		const move = step && (Number.isNaN(step.own) || !judged) ? step : judged;
		event.change = move?.change ?? NaN;
		event.span = move?.span;
		event.since = move?.since ?? commits[event.place - event.span]?.commit;
		event.fails = judged?.pass === false;
		event.isGradual = Boolean(step) && move === step && !Number.isNaN(step.own);
		event.isDrift = move?.name === "drift";
		event.allowedBy = judged?.allowedBy ?? step?.allowedBy;
	}
	return [...found.values()].sort((a, b) => a.place - b.place);
}

const CASE_SEPARATOR = " :: ";

for (const [rank, series] of allSeries.entries()) {
	const { verdict } = Object.assign(series, shared[series.common], { rank });
	if (verdict) Object.assign(verdict, shared[verdict.common], { change: Number(verdict.change) });
	const end = series.test.indexOf(CASE_SEPARATOR, 1);
	series.owner = end < 0 ? series.test : series.test.slice(0, end);
	series.standing = verdict?.standing ?? "quiet";
	series.events = eventsOf(series);
	series.key = JSON.stringify([series.test, series.metric, series.way, series.env]);
}
