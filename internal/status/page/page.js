// Whatever comes from the cluster enters the page as a text node, and never as markup.

const pollMilliseconds = 2000;
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const cell = (...children) => element("td", "", ...children);
const name = (text) => Object.assign(element("td", "name", text), { title: text });
const tight = (...children) => element("td", "tight", ...children);

// Leaves the page alone while its data stays the same, so that a selection survives.
const shown = new Map();
function show(id, data, render) {
  const key = JSON.stringify(data);
  if (shown.get(id) !== key) {
    shown.set(id, key);
    byId(id).replaceChildren(...render());
  }
}

function showTable(id, items, empty, headings, cellsOf) {
  show(id, items, () => {
    if (items.length === 0) return [element("tr", "", element("td", "faint", empty))];
    const head = element("tr", "", ...headings.map((heading) => element("th", "", heading)));
    return [head, ...items.map((item) => element("tr", "", ...cellsOf(item)))];
  });
}

// The heat map. Its controls are kept in the address, so that a view can be shared.

const view = new URLSearchParams(location.hash.slice(1));
const tiles = new Map();
let latest;

function format(value, measure) {
  if (value === null) return "no data";
  return measure.percent ? `${Math.round(value)}%` : value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}

function describe(node) {
  const values = latest.measures.map((measure, i) => `${measure.name.toLowerCase()} ${format(node.values[i], measure)}`);
  const state = node.notReady ? ["not Ready"] : [];
  return `${node.name}: ${[...state, count(node.pods, "pod"), ...values, ...(node.taints ?? [])].join(" · ")}`;
}

function tileOf(node, value, measure, top, labelled) {
  if (!tiles.has(node.name)) tiles.set(node.name, { tile: element("div") });
  const entry = tiles.get(node.name);
  const chosen = view.get("node") === node.name;
  const key = JSON.stringify([node, measure, top, labelled, chosen]);
  if (entry.key === key) return entry.tile;

  entry.key = key;
  const { tile } = entry;
  const heat = Math.min(value / top, 1);
  tile.className = ["node", node.taints && "tainted", node.notReady && "unready", chosen && "chosen"].filter(Boolean).join(" ");
  tile.style.backgroundColor = value === null ? "" : `hsl(${60 - 60 * heat} 85% ${92 - 48 * heat}%)`;
  tile.style.color = value === null ? "" : heat > 0.8 ? "#fff" : "#1b2230";
  tile.title = describe(node);
  tile.dataset.name = node.name;
  tile.replaceChildren();
  if (labelled) {
    const note = node.taints?.join(", ") ?? count(node.pods, "pod");
    tile.append(element("span", "", node.name), element("span", "value", format(value, measure)), element("span", "taints", note));
  }
  return tile;
}

function showNodes() {
  const { measures, nodes = [] } = latest;
  const index = Math.max(measures.findIndex((measure) => measure.name === view.get("measure")), 0);
  const measure = measures[index];
  show("measure", measures, () => measures.map((measure) => new Option(measure.name)));
  byId("measure").selectedIndex = index;

  const filter = (view.get("filter") ?? "").toLowerCase();
  const matching = nodes.filter((node) => [node.name, ...(node.taints ?? [])].some((text) => text.toLowerCase().includes(filter)));
  if (view.get("order") === "value") matching.sort((a, b) => (b.values[index] ?? -1) - (a.values[index] ?? -1));
  const top = measure.percent ? 100 : nodes.reduce((highest, node) => Math.max(highest, node.values[index]), 0) || 1;
  byId("top").textContent = format(top, measure);

  const map = byId("nodes");
  map.className = matching.length <= 48 ? "large" : matching.length <= 600 ? "medium" : "small";
  const wanted = matching.map((node) => tileOf(node, node.values[index], measure, top, map.className === "large"));
  const present = [...map.children];
  if (present.length !== wanted.length || wanted.some((tile, i) => tile !== present[i])) map.replaceChildren(...wanted);
  for (const [node, { tile }] of tiles) {
    if (!tile.isConnected) tiles.delete(node);
  }

  const chosen = nodes.find((node) => node.name === view.get("node"));
  byId("detail").textContent = chosen ? describe(chosen) : `${count(matching.length, "node")} shown. Click one for its details.`;
}

function choose(control, value) {
  view.set(control, value);
  history.replaceState(null, "", `#${view}`);
  if (latest) showNodes();
}

for (const id of ["measure", "order", "filter"]) {
  if (view.has(id)) byId(id).value = view.get(id);
  byId(id).addEventListener("input", (event) => choose(id, event.target.value));
}
byId("nodes").addEventListener("click", (event) => choose("node", event.target.closest(".node")?.dataset.name ?? ""));

// The lists.

const tones = { landed: "good", moving: "warn", "dry run": "faint" };

function duration(seconds) {
  if (seconds < 1) return `${(seconds * 1000).toFixed(1)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

function showMoves(moves = []) {
  showTable("moves", moves, "No pod has moved since this Reflex started.", ["Time", "Pod", "From", "To", "Rule and cause", "Reaction", "Outcome"], (move) => [
    tight(new Date(move.at).toLocaleTimeString("en-GB")),
    name(move.pod),
    name(move.from),
    name(move.to),
    cell(move.strategy, element("div", "faint", move.cause)),
    tight(duration(move.reactionSeconds)),
    cell(element("span", `badge ${tones[move.outcome] ?? "bad"}`, move.outcome)),
  ]);
}

function showBlocked(groups = []) {
  const open = new Map([...byId("blocked").querySelectorAll("details")].map((group) => [group.dataset.reason, group.open]));
  show("blocked", groups, () => {
    if (groups.length === 0) return [element("span", "faint", "Nothing is blocked.")];
    return groups.map(({ reason, remedy, count: total, longest }) => {
      const rows = longest.map((move) => element("tr", "", cell(move.subject, element("div", "faint", move.strategy)), cell(move.detail)));
      if (total > longest.length) rows.push(element("tr", "", element("td", "faint", `and ${total - longest.length} more`)));
      const summary = element("summary", "", element("b", "warn", `${total} ${reason}`), element("span", "faint", `To lift it: ${remedy}`));
      const group = element("details", "", summary, element("table", "", ...rows));
      group.dataset.reason = reason;
      group.open = open.get(reason) ?? total <= 3;
      return group;
    });
  });
}

function showBudgets(budgets = []) {
  showTable("budgets", budgets, "No budget is in use.", ["Budget", "Used", ""], (budget) => [
    cell(budget.kind, element("div", "faint", budget.name)),
    cell(Object.assign(element("meter"), { value: budget.used, low: 0.7, high: 0.99, optimum: 0 })),
    tight(budget.state),
  ]);
}

function showRole(text, tone) {
  byId("role").textContent = text;
  byId("role").className = `badge ${tone}`;
}

async function refresh() {
  const reply = await fetch("snapshot", { signal: AbortSignal.timeout(30_000) });
  if (!reply.ok) throw new Error((await reply.text()).trim());
  latest = await reply.json();
  if (!latest.acting) showRole("standby: the leader has the moves", "warn");
  else showRole(latest.dryRun ? "dry run" : "acting", "good");
  const blocked = (latest.blocked ?? []).reduce((sum, group) => sum + group.count, 0);
  byId("summary").textContent = `${count(latest.nodes?.length ?? 0, "node")} · ${count(latest.inFlight, "move")} in flight · ${blocked} blocked`;
  byId("version").textContent = `${latest.version} · ${new Date(latest.now).toLocaleTimeString("en-GB")}`;
  showNodes();
  showMoves(latest.moves);
  showBlocked(latest.blocked);
  showBudgets(latest.budgets);
}

async function poll() {
  try {
    if (!document.hidden || !latest) await refresh();
    document.querySelector("main").className = "";
  } catch (error) {
    showRole(`no answer: ${error.message}`, "bad");
    document.querySelector("main").className = "stale";
  }
  setTimeout(poll, pollMilliseconds);
}

poll();
