// Makes elements: plain ones, links to the forge, and buttons that copy. Strings among the children of an element
// become text nodes, so nothing of the user's is ever read as markup.

const COPIED_MS = 1500;
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes))
		if (typeof value === "function") node[name] = value;
		else node.setAttribute(name, value);
	for (const child of children.flat()) if (child) node.append(child);
	return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (attributes, ...children) => html("button", { type: "button", ...attributes }, ...children);

// A page that is served over plain http, as many CI servers do it, has no navigator.clipboard.
async function copyText(text) {
	try {
		await navigator.clipboard.writeText(text);
		return true;
	} catch {
		const focused = document.activeElement;
		const field = document.body.appendChild(html("textarea", { class: "unseen", readonly: "" }, text));
		field.select();
		const done = document.execCommand("copy");
		field.remove();
		focused.focus({ preventScroll: true });
		return done;
	}
}

// Without children it shows as an icon.
function copyButton(label, text, ...children) {
	const node = button({ class: children.length > 0 ? "copy" : "copy icon", title: label, "aria-label": label }, ...children);
	node.onclick = async () => {
		node.dataset.said = byId("said").textContent = (await copyText(text)) ? "Copied" : "The browser refused to copy";
		setTimeout(() => delete node.dataset.said && byId("said").replaceChildren(), COPIED_MS);
	};
	return node;
}

// Gives null if the forge has no such address, or a name is not that of a commit.
function forgeLink(kind, parts, text) {
	const pattern = summary.links[kind];
	if (!pattern || [parts.commit, parts.since ?? parts.commit].some((name) => !/^[0-9a-f]{10,}$/.test(name))) return null;
	const href = pattern.replace(/\{(\w+)\}/g, (slot, name) => parts[name]?.split("/").map(encodeURIComponent).join("/") ?? slot);
	return html("a", { href, target: "_blank", rel: "noreferrer" }, text);
}

// The full name of a commit that the page knows, from its short one.
const fullNames = new Map(
	[...commits.map(({ commit }) => commit), summary.base, ...shared.map(({ baseline }) => baseline)]
		.filter(isHash)
		.map((commit) => [shortCommit(commit), commit]),
);

function commitNode(name) {
	const commit = fullNames.get(name) ?? name;
	const text = shortCommit(commit);
	return html("span", { class: "commit" }, forgeLink("commit", { commit }, text) ?? text, copyButton(`Copy ${commit}`, commit));
}

// One of perfward's sentences, in which each commit can be followed and copied.
function withCommits(text) {
	const parts = text.split(/\b([0-9a-f]{10})\b/);
	const isCommit = (part, i) => i % 2 === 1 && (fullNames.has(part) || parts[i - 1].endsWith("commit "));
	return parts.map((part, i) => (isCommit(part, i) ? commitNode(part) : part));
}

// A list of the first items, with a button for the rest.
function shortList(attributes, items, nodeOf, most) {
	const shown = items.length > most + 1 ? most : items.length;
	const list = html("ul", attributes, items.slice(0, shown).map(nodeOf));
	const showAll = () => {
		list.lastChild.remove();
		fill(list, {}, items.slice(shown).map(nodeOf));
		list.children[shown].querySelector("a, button")?.focus();
	};
	if (shown < items.length) list.append(html("li", { class: "rest" }, button({ onclick: showAll }, `${digits(items.length - shown, 9)} more`)));
	return list;
}
