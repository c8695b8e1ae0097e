// Sparklines and charts. Along a chart every commit has the same room, whether or not it was measured.

const CHART = { height: 220, top: 32, bottom: 28, right: 12, charWidth: 6.8, boldWidth: 7.8, labelLines: [24, 11], mostDots: 60 };
const LEGEND = {
	band: ["■", "window"],
	gap: ["┄", "commits not measured"],
	interval: ["I", "95% interval"],
	step: ["┆", "step"],
	drift: ["■", "drift"],
	conditions: ["≠", "conditions changed"],
	allowance: ["◆", "allowance"],
	failure: ["●", "fails"],
};

// How many pixels a finger and a mouse may be off by.
const REACH = { touch: 20, mouse: 6 };

// The least and the most of some numbers, at least a share of their size apart.
function extent(numbers, share) {
	const finite = numbers.filter(Number.isFinite);
	const least = finite.reduce((a, b) => Math.min(a, b));
	const most = finite.reduce((a, b) => Math.max(a, b));
	const margin = Math.max((most - least) * 0.06, (Math.abs(most) * share - (most - least)) / 2) || 1;
	return [least - margin, most + margin];
}

function mapping([from, to], [start, end]) {
	return (value) => (from === to ? (start + end) / 2 : start + ((value - from) / (to - from)) * (end - start));
}

const position = (point, x, y) => `${x(point.place).toFixed(1)} ${y(point.value).toFixed(1)}`;

function sparkline(series) {
	const points = valuesOf(series);
	const node = svg("svg", { class: "spark", viewBox: "0 0 160 28", preserveAspectRatio: "none", "aria-hidden": true });
	if (points.length === 0) return node;
	const x = mapping([0, lastPlace], [0, 160]);
	const y = mapping(extent(points.map((point) => point.value), 0.02), [28, 0]);
	// The last "h0" makes a lone point show.
	return fill(node, {}, [svg("path", { d: `M${points.map((point) => position(point, x, y)).join("L")}h0` })]);
}

// Round values between the two ends, each with its label.
function ticks([least, most], unit) {
	const { name, size } = fitUnit(Math.max(-least, most), scaleOf(unit) ?? COUNTS);
	const rough = (most - least) / size / 6;
	const tens = 10 ** Math.floor(Math.log10(rough));
	const gap = [1, 2, 5, 10].find((factor) => factor * tens >= rough) * tens;
	const first = Math.ceil(least / size / gap);
	return Array.from({ length: 7 }, (_, i) => (first + i) * gap)
		.filter((value) => value * size <= most)
		.map((value) => ({ value: value * size, label: `${digits(value || 0, 9)} ${name}` }));
}

const intervalOf = ({ value, timing }) => (timing ? [timing.low, timing.high].map((end) => (value * (1 + end)) / (1 + timing.change)) : []);

// A bound that lies far from the values, as under a large floor, would flatten them, and so is left outside.
function rangeOf(points) {
	const values = points.flatMap((point) => [point.value, ...intervalOf(point)]);
	const [least, most] = extent(values, 0.002);
	const room = Math.max(most - least, Math.abs(most) * 0.1);
	const bounds = points.flatMap((point) => [point.lower, point.upper]).filter((bound) => bound > least - room && bound < most + room);
	return extent([...values, ...bounds], 0.002);
}

// One drawing of some points at one width.
class Picture {
	constructor(series, points, width) {
		this.points = points;
		this.width = width;
		this.range = rangeOf(points);
		this.rows = ticks(this.range, series.unit);
		this.left = 14 + CHART.charWidth * Math.max(4, ...this.rows.map((row) => row.label.length));
		this.right = width - CHART.right;
		this.floor = CHART.height - CHART.bottom;
		this.x = mapping([points[0].place, points.at(-1).place], [this.left, this.right]);
		this.y = mapping(this.range, [this.floor, CHART.top]);
		this.cursor = svg("g", { class: "cursor" });
		const parts = [this.frame(), this.band(), this.drift(), points.flatMap((point) => this.spanOf(point)), this.lines()];
		this.node = svg("svg", { viewBox: `0 0 ${width} ${CHART.height}`, "aria-hidden": true }, ...parts);
		fill(this.node, {}, [points.flatMap((point) => this.marksOf(point)), this.labels(), this.cursor]);
	}

	centreOf(point) {
		return { cx: this.x(point.place), cy: hasValue(point) ? this.y(point.value) : this.floor };
	}

	frame() {
		const { left, right, y, points } = this;
		const end = ({ place }, x, anchor) =>
			svg("text", { x, y: CHART.height - 4, "text-anchor": anchor }, commits[place].modified ? "modified" : shortCommit(commits[place].commit).slice(0, 18));
		const rows = this.rows.flatMap((row) => [
			svg("line", { class: "grid", x1: left, x2: right, y1: y(row.value), y2: y(row.value) }),
			svg("text", { x: left - 8, y: y(row.value) + 4, "text-anchor": "end" }, row.label),
		]);
		return [...rows, end(points[0], left, "start"), end(points.at(-1), right, "end")];
	}

	// Each point has a slab of its own, which reaches halfway to its neighbours. An open side reaches the frame.
	band() {
		const { x, y, points } = this;
		const [least, most] = this.range;
		const edge = (bound, open) => y(Number.isNaN(bound) ? open : Math.max(least, Math.min(most, bound))).toFixed(1);
		const slabs = points.map((point, i) => {
			if (Number.isNaN(point.lower) && Number.isNaN(point.upper)) return "";
			const [left, right] = [points[i - 1], points[i + 1]].map((next) => x((point.place + (next ?? point).place) / 2).toFixed(1));
			return `M${left} ${edge(point.upper, most)}H${right}V${edge(point.lower, least)}H${left}z`;
		});
		return slabs.some(Boolean) && svg("path", { class: "band", d: slabs.join("") });
	}

	shade(kind, from, to) {
		const x = Math.max(this.left, this.x(from));
		return svg("rect", { class: `shade ${kind}`, x, width: Math.max(0, this.x(to) - x), y: CHART.top, height: this.floor - CHART.top });
	}

	drift() {
		const drift = this.points.at(-1).judged?.drift;
		return drift && this.shade("drift", placeOf(drift.since) ?? this.points[0].place, lastPlace);
	}

	// A step that may lie at any of several commits is drawn over all of them.
	spanOf({ place, event }) {
		if (!event?.step && !event?.differences) return [];
		const kind = event.differences ? "conditions" : "step";
		if (event.step?.span > 1) return [this.shade(kind, place - event.step.span, place)];
		return [svg("line", { class: kind, x1: this.x(place), x2: this.x(place), y1: CHART.top - 4, y2: this.floor })];
	}

	// The line is dashed where it crosses commits without a value, each of which has a tick, and is not drawn
	// between values that are not alike.
	lines() {
		const { x, y } = this;
		const paths = { curve: "", gap: "", skipped: "", interval: "" };
		for (const point of this.points.filter(hasValue)) {
			const previous = point.previous ?? point;
			const [low, high] = intervalOf(point);
			const from = point.event?.differences ? point : previous;
			paths[point.place - from.place > 1 ? "gap" : "curve"] += `M${position(from, x, y)}L${position(point, x, y)}`;
			for (let place = previous.place + 1; place < point.place; place++) paths.skipped += `M${x(place).toFixed(1)} ${this.floor}v5`;
			if (Number.isFinite(low)) paths.interval += `M${x(point.place) - 3} ${y(low)}h6m-3 0V${y(high)}m-3 0h6`;
		}
		return Object.entries(paths).map(([kind, d]) => d && svg("path", { class: kind, d }));
	}

	marksOf(point) {
		const { floor } = this;
		const { event } = point;
		const marks = (event?.allowances ?? []).map(({ place }) => svg("path", { class: "allowance", d: `M${this.x(place)} ${floor - 5}l5 5l-5 5l-5 -5z` }));
		if (event?.differences) marks.push(svg("text", { class: "conditions", x: this.x(point.place), y: floor + 13, "text-anchor": "middle" }, "≠"));
		if (event?.fails) marks.push(svg("circle", { class: point.isNotable ? "failure" : "failure again", r: point.isNotable ? 4.5 : 2, ...this.centreOf(point) }));
		else if (event || this.points.length <= CHART.mostDots) marks.push(svg("circle", { class: "dot", r: 2.5, ...this.centreOf(point) }));
		return marks;
	}

	// The largest changes get their labels first, so that it is the small ones which go without.
	labels() {
		const isLabelled = ({ event, judged }) => event && !Number.isNaN(event.change) && (judged || !event.isDrift);
		const largestFirst = this.points.filter(isLabelled).map(({ event }) => event);
		largestFirst.sort((a, b) => Math.abs(b.change) - Math.abs(a.change) || b.place - a.place);
		const placed = [];
		return largestFirst.map((event) => {
			const text = joined([event.isDrift && "drift", event.isGradual && "gradual", percent(event.change)], " ");
			const half = (text.length * CHART.boldWidth) / 2 + 3;
			const middle = this.x(event.place - (event.step?.span > 1 ? event.step.span / 2 : 0));
			const x = Math.max(half, Math.min(this.width - half, middle));
			const y = CHART.labelLines.find((line) => !placed.some((other) => other.y === line && Math.abs(other.x - x) < other.half + half));
			if (y === undefined) return null;
			placed.push({ x, y, half });
			const kind = event.differences ? "unlike" : event.fails ? "failed" : "";
			return svg("text", { class: `size ${kind}`, x, y, "text-anchor": "middle" }, text);
		});
	}

	mark(point) {
		const { cx, cy } = this.centreOf(point);
		this.cursor.replaceChildren(svg("line", { x1: cx, x2: cx, y1: CHART.top, y2: this.floor }), svg("circle", { cx, cy, r: 6.5 }));
	}

	// Height counts for little, as one aims at a commit. Where points lie too close for the pointer to tell apart,
	// one with an event draws it.
	nearest(x, y, reach) {
		const pull = (this.right - this.left) / this.points.length < reach / 2 ? reach : 0;
		const distance = (point) => {
			const { cx, cy } = this.centreOf(point);
			return Math.abs(cx - x) + Math.abs(cy - y) / 8 - (point.isNotable ? pull : 0);
		};
		return this.points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
	}

	legend() {
		const keys = Object.entries(LEGEND).filter(([kind]) => this.node.querySelector(`.${kind}`));
		return keys.map(([kind, [sign, name]]) => html("span", {}, html("i", { class: kind }, sign), name));
	}
}

function tipOf(point, unit) {
	const commit = commits[point.place];
	const { event } = point;
	return [
		html("b", {}, commit.subject),
		html("small", {}, joined([shortCommit(commit.commit), dateOf(commit)])),
		html("p", {}, hasValue(point) ? quantity(point.value, unit) : "No value"),
		event && html("p", {}, event.span > 1 ? eventText(event) : joined([!Number.isNaN(event.change) && percent(event.change), eventWords(event)], " ")),
	];
}

// A mouse shows a tip as it moves. A click, a tap or a key chooses a point, and onChoose is told.
class Chart {
	constructor(series, points, onChoose) {
		Object.assign(this, { series, points, onChoose });
		this.tip = html("div", { class: "tip", hidden: "" });
		this.legend = html("div", { class: "legend", "aria-hidden": true });
		const label = `History of ${series.test}. The left and right arrows go through its commits.`;
		this.node = html("div", { class: "chart", tabindex: 0, role: "application", "aria-label": label }, svg("svg", {}), this.tip);
		this.node.onpointerdown = (event) => (this.reach = REACH[event.pointerType] ?? REACH.touch);
		this.node.onclick = (event) => onChoose(this.pointAt(event, this.reach));
		this.node.onpointermove = (event) => event.pointerType === "mouse" && this.showTip(this.pointAt(event, REACH.mouse));
		this.node.onpointerleave = () => (this.tip.hidden = true);
		this.node.onkeydown = (event) => this.press(event);
		new ResizeObserver(() => this.draw()).observe(this.node);
	}

	draw(width = this.node.clientWidth) {
		if (width === 0 || width === this.picture?.width) return;
		this.picture = new Picture(this.series, this.points, width);
		this.node.firstChild.replaceWith(this.picture.node);
		this.legend.replaceChildren(...this.picture.legend());
		this.mark(this.chosen);
	}

	mark(point) {
		this.chosen = point;
		this.picture?.mark(point);
	}

	pointAt(event, reach) {
		this.draw();
		const { left, top } = this.node.getBoundingClientRect();
		return this.picture.nearest(event.clientX - left, event.clientY - top, reach);
	}

	showTip(point) {
		const { width } = this.picture;
		const { cx } = this.picture.centreOf(point);
		this.tip.replaceChildren();
		fill(this.tip, {}, tipOf(point, this.series.unit)).hidden = false;
		const size = this.tip.offsetWidth;
		this.tip.style.left = `${Math.max(0, Math.min(width - size, cx > width / 2 ? cx - size - 14 : cx + 14))}px`;
	}

	press(event) {
		const { points } = this;
		const chosen = points.indexOf(this.chosen);
		const targets = {
			ArrowLeft: () => points[chosen - 1],
			ArrowRight: () => points[chosen + 1],
			Home: () => points[0],
			End: () => points.at(-1),
			PageUp: () => points.findLast((point, index) => index < chosen && point.isNotable),
			PageDown: () => points.find((point, index) => index > chosen && point.isNotable),
		};
		this.tip.hidden = true;
		if (!targets[event.key] || event.altKey || event.metaKey || event.ctrlKey) return;
		event.preventDefault();
		this.onChoose(targets[event.key]() ?? this.chosen);
	}
}
