// The map: a treemap of the files and folders in the scope, which a click narrows.

// Folders are shown by their contents while that takes no more tiles than this.
const COMFORTABLE_TILES = 60;
const MOST_TILES = 200;

// A folder's path ends in a slash.
const isWithin = (path, scope) => path === scope || (/(^|\/)$/.test(scope) && path.startsWith(scope));
const stepsOf = (path) => path.match(/[^/]*\/|[^/]+/g) ?? [];

// What lies `depth` steps down, the largest first.
function entriesAt(depth, files, findings) {
  const entries = new Map();
  const entryOf = (path) => {
    const own = stepsOf(path).slice(0, depth).join("");
    if (!entries.has(own)) entries.set(own, { path: own, size: 0, risk: 0, findings: 0, worst: LEVELS.length });
    return entries.get(own);
  };
  for (const [path, size, risk] of files) {
    const entry = entryOf(path);
    entry.size += Math.max(size, 1);
    entry.risk = Math.max(entry.risk, risk);
  }
  for (const finding of findings) {
    const entry = entryOf(finding.path);
    entry.findings += 1;
    entry.worst = Math.min(entry.worst, LEVELS.indexOf(finding.severity));
  }
  const kept = [...entries.values()].sort((a, b) => b.findings - a.findings || b.size - a.size).slice(0, MOST_TILES);
  // A small file with a finding must still be seen.
  const least = kept.reduce((sum, entry) => sum + entry.size, 0) / 100;
  for (const entry of kept) entry.weight = Math.max(entry.size, entry.findings ? least : 0);
  return kept.sort((a, b) => b.weight - a.weight);
}

// The entries to draw, and how many steps all their paths share.
function chooseEntries(files, findings) {
  let [entries, shared] = [entriesAt(1, files, findings), 0];
  for (let depth = 2; entries.some(({ path }) => path.endsWith("/")); depth++) {
    const deeper = entriesAt(depth, files, findings);
    if (entries.length === 1) shared = depth - 1;
    else if (deeper.length > COMFORTABLE_TILES) break;
    entries = deeper;
  }
  return [entries, shared];
}

// Halves the entries by weight, and the box across its longer side, until each entry has a box.
function layOut(entries, box) {
  if (entries.length < 2) return entries.map((entry) => ({ entry, ...box }));
  const total = entries.reduce((sum, entry) => sum + entry.weight, 0);
  let [cut, weight] = [1, entries[0].weight];
  while (cut < entries.length - 1 && weight + entries[cut].weight / 2 < total / 2) weight += entries[cut++].weight;
  // Tiles are best somewhat wide, for their labels.
  const [start, length] = box.width > 1.6 * box.height ? ["left", "width"] : ["top", "height"];
  const first = (box[length] * weight) / total;
  return [
    ...layOut(entries.slice(0, cut), { ...box, [length]: first }),
    ...layOut(entries.slice(cut), { ...box, [start]: box[start] + first, [length]: box[length] - first }),
  ];
}

function drawMap(scope, files, findings, enter) {
  const [entries, shared] = chooseEntries(files.filter(([path]) => isWithin(path, scope)), findings);
  const map = byId("map");
  map.style.height = Math.min(300, 70 + 16 * entries.length) + "px";
  const whole = { left: 0, top: 0, width: map.clientWidth, height: map.clientHeight };
  const most = Math.max(1, ...entries.map((entry) => entry.findings));
  const tiles = layOut(entries, whole).map(({ entry, left, top, width, height }) => {
    const name = stepsOf(entry.path).slice(width > 150 ? shared : -1).join("");
    const verdict = entry.findings ? count(entry.findings, "finding") : `risk ${entry.risk.toFixed(2)}`;
    const label = width > 40 && height > 22 && [element("b", name), height > 38 && element("span", verdict)];
    const tile = button(entry.findings ? ".tile.flawed." + LEVELS[entry.worst] : ".tile", () => enter(entry.path), label);
    const percent = (part, all) => (100 * part) / all + "%";
    Object.assign(tile.style, { left: percent(left, whole.width), width: percent(width, whole.width) });
    Object.assign(tile.style, { top: top + "px", height: height + "px" });
    tile.title = tile.ariaLabel = `${entry.path}: ${verdict}`;
    return withVariables(tile, { risk: entry.risk, share: entry.findings / most });
  });
  map.replaceChildren(...tiles);

  const steps = stepsOf(scope);
  const links = steps.map((step, index) => button(".link", () => enter(steps.slice(0, index + 1).join("")), step));
  byId("trail").replaceChildren(element("span.path", scope && [button(".link", () => enter(""), "all"), " › ", links]));
}

