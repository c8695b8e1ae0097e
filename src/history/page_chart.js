// Sparklines and charts.

const CHART = { height: 210, top: 20, bottom: 24, right: 10, charWidth: 6.8, labelRoom: 52, mostDots: 60 };
const hasValue = (point) => Number.isFinite(point.value);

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

// The last "h0" makes a lone point show.
const curve = (points, x, y) => `M${points.map((p) => `${x(p.at).toFixed(1)} ${y(p.value).toFixed(1)}`).join("L")}h0`;

function sparkline(points) {
	const drawn = points.filter(hasValue);
	const node = svg("svg", { class: "spark", viewBox: "0 0 160 28", preserveAspectRatio: "none", "aria-hidden": true });
	if (drawn.length === 0) return node;
	const y = mapping(extent(drawn.map((point) => point.value), 0.02), [28, 0]);
	node.append(svg("path", { d: curve(drawn, mapping([0, points.length - 1], [0, 160]), y) }));
	return node;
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

// Each point has a slab of its own, which reaches halfway to its neighbours. An open side reaches the frame.
function bandPath(points, x, y, [least, most]) {
	const slabs = points.map((point, i) => {
		if (Number.isNaN(point.lower) && Number.isNaN(point.upper)) return "";
		const left = x((point.at + (points[i - 1] ?? point).at) / 2);
		const right = x((point.at + (points[i + 1] ?? point).at) / 2);
		const top = y(Number.isNaN(point.upper) ? most : point.upper);
		return `M${left} ${top}H${right}V${y(Number.isNaN(point.lower) ? least : point.lower)}H${left}z`;
	});
	return slabs.join("");
}

function eventMarks(points, x, y, width) {
	const floor = CHART.height - CHART.bottom;
	const marks = [];
	let freeFrom = 0;
	for (const point of points) {
		const at = x(point.at);
		const kind = point.step?.environment ? " environment" : "";
		if (point.step) marks.push(svg("line", { class: `step${kind}`, x1: at, x2: at, y1: CHART.top - 4, y2: floor }));
		if (point.step && at >= freeFrom) {
			const place = { x: Math.min(at, width - CHART.labelRoom / 2), y: 11, "text-anchor": "middle" };
			marks.push(svg("text", { class: `step-size${kind}`, ...place }, percent(point.step.change)));
			freeFrom = at + CHART.labelRoom;
		}
		if (point.allowances.length > 0)
			marks.push(svg("path", { class: "allowance", d: `M${at} ${floor - 5}l5 5l-5 5l-5 -5z` }));
		const centre = { cx: at, cy: hasValue(point) ? y(point.value) : floor };
		if (point.failed) marks.push(svg("circle", { class: "failure", r: 4.5, ...centre }));
		else if (points.length <= CHART.mostDots) marks.push(svg("circle", { class: "dot", r: 2.5, ...centre }));
	}
	return marks;
}

function describe(point, unit) {
	const { commit, subject, time } = commits[point.at];
	const date = new Date(time * 1000).toJSON()?.slice(0, 10);
	const band = windowText(point, unit);
	const lines = [
		hasValue(point) ? quantity(point.value, unit) : "No value",
		band && `Window: ${band}`,
		point.failed && "Fails under this policy",
		point.step && `Step: ${percent(point.step.change)}`,
		point.step?.environment && `Made by the environment: ${point.step.environment}`,
		...point.allowances.map((source) => `Allowance in ${source}`),
	];
	return [
		html("b", {}, subject),
		html("small", {}, [shortCommit(commit), date].filter(Boolean).join(" · ")),
		...lines.filter(Boolean).map((line) => html("p", {}, line)),
	];
}

class Chart {
	constructor(series, points) {
		this.unit = series.unit;
		this.points = points.filter((point) => hasValue(point) || point.failed);
		this.chosen = this.points.length - 1;
		this.tip = html("div", { class: "tip", role: "status", hidden: "" });
		const label = `History of ${series.test}. The left and right arrows go through its commits.`;
		this.node = html("div", { class: "chart", tabindex: 0, role: "application", "aria-label": label }, svg("svg", {}), this.tip);
		this.node.onpointermove = this.node.onpointerdown = (event) => this.point(event);
		this.node.onpointerleave = (event) => event.pointerType === "mouse" && this.hide();
		this.node.onfocus = () => this.choose(this.chosen);
		this.node.onblur = () => this.hide();
		this.node.onkeydown = (event) => this.press(event);
		new ResizeObserver(() => this.draw()).observe(this.node);
	}

	draw() {
		const { points } = this;
		const width = this.node.clientWidth;
		if (width === 0 || width === this.width) return;
		this.width = width;
		const range = extent(points.flatMap((point) => [point.value, point.lower, point.upper]), 0.002);
		const rows = ticks(range, this.unit);
		const left = 14 + CHART.charWidth * Math.max(4, ...rows.map((row) => row.label.length));
		const right = width - CHART.right;
		const floor = CHART.height - CHART.bottom;
		const x = (this.x = mapping([points[0].at, points.at(-1).at], [left, right]));
		const y = (this.y = mapping(range, [floor, CHART.top]));
		const end = (point, at, anchor) =>
			svg("text", { x: at, y: CHART.height - 5, "text-anchor": anchor }, shortCommit(commits[point.at].commit).slice(0, 18));

		this.cursor = svg("g", { class: "cursor" });
		const picture = svg("svg", { height: CHART.height, "aria-hidden": true });
		for (const row of rows)
			picture.append(
				svg("line", { class: "grid", x1: left, x2: right, y1: y(row.value), y2: y(row.value) }),
				svg("text", { x: left - 8, y: y(row.value) + 4, "text-anchor": "end" }, row.label),
			);
		picture.append(
			svg("path", { class: "band", d: bandPath(points, x, y, range) }),
			svg("path", { class: "curve", d: curve(points.filter(hasValue), x, y) }),
			...eventMarks(points, x, y, width),
			end(points[0], left, "start"),
			end(points.at(-1), right, "end"),
			this.cursor,
		);
		this.node.firstChild.replaceWith(picture);
	}

	choose(index) {
		this.draw();
		this.chosen = Math.max(0, Math.min(this.points.length - 1, index));
		const point = this.points[this.chosen];
		const x = this.x(point.at);
		this.cursor.replaceChildren(svg("line", { x1: x, x2: x, y1: CHART.top, y2: CHART.height - CHART.bottom }));
		if (hasValue(point)) this.cursor.append(svg("circle", { cx: x, cy: this.y(point.value), r: 4 }));
		this.tip.replaceChildren(...describe(point, this.unit));
		this.tip.hidden = false;
		const size = this.tip.offsetWidth;
		const beside = x > this.width / 2 ? x - size - 14 : x + 14;
		this.tip.style.left = `${Math.max(0, Math.min(this.width - size, beside))}px`;
	}

	hide() {
		this.tip.hidden = true;
		this.cursor?.replaceChildren();
	}

	point(event) {
		this.draw();
		const x = event.clientX - this.node.getBoundingClientRect().left;
		const distance = (index) => Math.abs(this.x(this.points[index].at) - x);
		this.choose(this.points.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0));
	}

	press(event) {
		const { points, chosen } = this;
		const isEvent = (point) => point.step || point.failed || point.allowances.length > 0;
		const targets = {
			ArrowLeft: () => Math.max(0, chosen - 1),
			ArrowRight: () => chosen + 1,
			Home: () => 0,
			End: () => points.length - 1,
			PageUp: () => points.findLastIndex((point, index) => index < chosen && isEvent(point)),
			PageDown: () => points.findIndex((point, index) => index > chosen && isEvent(point)),
		};
		if (event.key === "Escape") this.hide();
		const target = targets[event.key]?.();
		if (target === undefined || event.altKey || event.metaKey) return;
		event.preventDefault();
		this.choose(target < 0 ? chosen : target);
	}
}
