// The data that page.c writes, and numbers in words. A series is unpacked only when it is drawn.

const [summary, ...allSeries] = JSON.parse(document.getElementById("data").textContent);

// The judged revision is the last commit of the history, or a point after it.
const commits = summary.commits;
if (summary.state !== "unjudged" && (summary.modified || commits.at(-1)?.commit !== summary.commit))
	commits.push({ commit: summary.commit, subject: summary.modified ? "Modified files" : "The revision checked" });

function unpackRow(text) {
	let sum = 0;
	const fields = text.split(",");
	return commits.map((_, at) => (fields[at] ? (sum += Number(fields[at])) : NaN));
}

// One point for each commit. What is absent is NaN.
function pointsOf({ history, verdict }) {
	const [values, lower, upper] = ["values", "lower", "upper"].map((row) => unpackRow(history?.[row] ?? ""));
	const scale = 10 ** (history?.tens ?? 0);
	let before = 0;
	const points = values.map((value, at) => {
		const point = { at, value: value / scale, lower: (lower[at] + before) / scale, upper: (upper[at] + before) / scale };
		before = Number.isNaN(value) ? before : value;
		return { ...point, allowances: [] };
	});
	for (const step of history?.steps ?? []) points[step.at].step = step;
	for (const { at, source } of history?.allowances ?? []) points[at].allowances.push(source);
	for (const at of history?.failed ?? []) points[at].failed = true;
	if (verdict)
		Object.assign(points.at(-1), {
			value: verdict.actual ?? NaN,
			lower: verdict.lower ?? NaN,
			upper: verdict.upper ?? NaN,
			failed: verdict.standing === "failed",
		});
	return points;
}

const SCALES = [
	{ from: "ns", step: 1000, names: ["ns", "µs", "ms", "s"] },
	{ from: "bytes", step: 1024, names: ["B", "KiB", "MiB", "GiB"] },
];
const COUNTS = { step: 1000, names: ["", "k", "M", "G", "T"] };
const formats = new Map();

function digits(value, most) {
	if (!formats.has(most)) formats.set(most, new Intl.NumberFormat("en", { maximumSignificantDigits: most }));
	const extreme = value !== 0 && (Math.abs(value) >= 1e20 || Math.abs(value) < 1e-7);
	return extreme ? value.toExponential(3) : formats.get(most).format(value);
}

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

function percent(fraction) {
	return fraction === null ? "from 0" : `${fraction > 0 ? "+" : ""}${digits(fraction * 100, 3)}%`;
}

function windowText({ lower, upper }, unit) {
	const [low, high] = [lower, upper].map((edge) => Number.isFinite(edge) && quantity(edge, unit));
	if (low && high) return `${low} to ${high}`;
	return high ? `up to ${high}` : low ? `from ${low}` : null;
}

const shortCommit = (commit) => (/^[0-9a-f]{40,}$/.test(commit) ? commit.slice(0, 10) : commit);

// Strings among the children become text nodes, so nothing of the user's is ever read as markup.
function fill(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
	node.append(...children.filter(Boolean));
	return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
	fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
