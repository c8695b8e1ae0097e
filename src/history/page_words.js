// Numbers, series and events in words. All of it is plain text.

const SCALES = [
	{ from: "ns", step: 1000, names: ["ns", "µs", "ms", "s"] },
	{ from: "bytes", step: 1024, names: ["B", "KiB", "MiB", "GiB"] },
];
const COUNTS = { step: 1000, names: ["", "k", "M", "G", "T"] };
const USUAL = { way: "normal", env: "local" };
const NEEDS_EXCUSE = 0.02; // a change that passes is explained from this size on
const formats = new Map();

function digits(value, most) {
	if (!formats.has(most)) formats.set(most, new Intl.NumberFormat("en", { maximumSignificantDigits: most }));
	const extreme = value !== 0 && (Math.abs(value) >= 1e20 || Math.abs(value) < 1e-7);
	return extreme ? value.toExponential(3) : formats.get(most).format(value);
}

const counted = (count, noun, plural = `${noun}s`) => `${digits(count, 9)} ${count === 1 ? noun : plural}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const joined = (parts, separator = " · ") => parts.filter(Boolean).join(separator);

// The largest unit of a scale that the value reaches, and its size.
function fitUnit(value, scale) {
	const power = scale.names.findLastIndex((_, i) => i === 0 || Math.abs(value) >= scale.step ** i);
	return { name: scale.names[power], size: scale.step ** power };
}

const scaleOf = (unit) => SCALES.find((scale) => scale.from === unit);

function quantity(value, unit) {
	if (!Number.isFinite(value)) return "–";
	const scale = scaleOf(unit);
	if (!scale) return `${Math.abs(value) >= 1e5 ? digits(Math.round(value), 17) : digits(value, 6)} ${unit ?? ""}`.trim();
	const { name, size } = fitUnit(value, scale);
	return `${digits(value / size, 4)} ${name}`;
}

const signed = (value, unit) => `${value > 0 ? "+" : ""}${quantity(value, unit)}`;
const changeFraction = (before, after) => (before === after ? 0 : (after - before) / Math.abs(before));

// As the other reports write it: a small change never shows as zero.
function percent(fraction, leastDecimals = 2) {
	const size = Math.abs(fraction * 100);
	if (Number.isNaN(size)) return "–";
	if (size === Infinity) return fraction > 0 ? "up from 0" : "down from 0";
	const decimals = size === 0 ? leastDecimals : Math.max(leastDecimals, Math.ceil(-Math.log10(size)));
	const number = decimals > 6 || size >= 1e7 ? size.toExponential(1) : size.toFixed(decimals);
	return `${fraction > 0 ? "+" : fraction < 0 ? "-" : ""}${number}%`;
}

const intervalText = (timing) => Number.isFinite(timing?.low) && `${percent(timing.low, 1)} to ${percent(timing.high, 1)}`;

function windowText({ lower, upper }, unit) {
	const [low, high] = [lower, upper].map((edge) => Number.isFinite(edge) && quantity(edge, unit));
	if (low && high) return `${low} to ${high}`;
	return high ? `up to ${high}` : low ? `from ${low}` : null;
}

const dateOf = ({ time }) => new Date(time * 1000).toJSON()?.slice(0, 10);
const metricText = ({ metric, way, env }) => joined([metric, way !== USUAL.way && way, env !== USUAL.env && env]);
const caseText = ({ test, owner }) => test.slice(owner.length + CASE_SEPARATOR.length);
const badgeText = (series) => series.verdict?.words ?? "history only";

// Between values that are not alike, a replay's "improved" or "increase" is no verdict on the commit.
function verdictText({ verdict, differences }) {
	return verdict && (!differences || !verdict.pass || verdict.allowedBy) ? verdict.words : undefined;
}

// What kind of event it is, in the words that the filter takes.
function eventWords(event) {
	const { step, verdict } = event;
	return joined(
		[
			step && (Number.isNaN(step.own) ? "step" : "gradual step"),
			verdictText(event),
			isAllowed(event) ? !verdict?.allowedBy && "allowed" : event.allowances.length > 0 && "allowance",
			event.differences && "conditions changed",
			event.causes && "causes",
		],
		", ",
	);
}

// A change that spans several commits is never laid at the door of the last one.
function originText(event) {
	const { commit, subject, modified } = commits[event.place];
	if (event.isDrift || Number.isNaN(event.span)) return `since ${shortCommit(event.since ?? "before the first commit")}`;
	if (event.isGradual) return `over the commits around ${shortCommit(commit)}`;
	if (event.span > 1) return `somewhere in ${counted(event.span, "commit")} up to ${modified ? "the modified files" : shortCommit(commit)}`;
	return modified ? "in the modified files" : joined([`at ${shortCommit(commit)}`, subject], " ");
}

function eventText(event) {
	const change = !Number.isNaN(event.change) && percent(event.change);
	const text = joined([change, `${eventWords(event)}:`, originText(event)], " ");
	const isOwnAllowance = event.span === 1 && event.allowedBy === `commit ${shortCommit(commits[event.place].commit)}`;
	return event.allowedBy && !isOwnAllowance ? `${text}; allowed by ${event.allowedBy}` : text;
}

// What a row must say beside its figures, lest they mislead.
function verdictNote({ verdict, unit }) {
	if (!verdict) return null;
	const { drift, change } = verdict;
	const needsExcuse = verdict.name === "unchanged" && verdict.gated && Math.abs(change) >= NEEDS_EXCUSE;
	return joined([
		drift && `since ${shortCommit(drift.since)}, of which the last step is ${percent(change)}`,
		needsExcuse && `${signed(verdict.actual - verdict.expected, unit)} is inside its window, ${verdict.window}`,
		verdict.differences && "its baseline had other conditions",
		verdict.allowedBy && `allowed by ${verdict.allowedBy}`,
		verdict.cause && `cause: ${verdict.cause}`,
	]);
}

function historyNote({ events }) {
	const kinds = [
		[(event) => event.step, (count) => counted(count, "step")],
		[isAllowed, (count) => `${count} allowed`],
		[(event) => event.differences, (count) => `${counted(count, "change")} of conditions`],
	];
	return joined(kinds.map(([isOfKind, words]) => events.some(isOfKind) && words(events.filter(isOfKind).length)));
}
