// A finding's path, through highlighted source or disassembly.

const KEYWORDS =
  "auto bool break case char class const continue default delete do double else enum extern float for goto if " +
  "inline int long new nullptr return short signed sizeof static struct switch typedef union unsigned void " +
  "volatile while NULL u?int\\d+_t s?size_t";
const TOKEN = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*.*?(?:\*/|$)|^\s*\*[\s/].*)`,
    String.raw`(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`,
    String.raw`(?<number>\b\d\w*)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
  ].join("|"),
  "g",
);

function highlight(text) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(text.slice(done, match.index), element("span." + kind, match[0]));
    done = match.index + match[0].length;
  }
  return [parts, text.slice(done)];
}

function placeOf(site) {
  const source = site.source_path ? ` (${site.source_path}:${site.source_line})` : "";
  return `${site.path}:${site.line ?? site.start_line ?? site.address}${source}`;
}

// Steps that follow each other down one function share a listing.
function listings(finding) {
  const sites = [...finding.steps, finding];
  const blocks = [];
  sites.forEach((site, index) => {
    const step = { ...site, turn: sites.length > 1 && index + 1, kind: site === finding ? "fault" : "step" };
    step.number = BigInt(site.line ?? site.address);
    const previous = blocks.at(-1)?.steps.at(-1);
    if (previous?.path !== site.path || previous.function !== site.function || previous.number > step.number) {
      blocks.push({ steps: [], lines: new Map() });
    }
    const block = blocks.at(-1);
    block.steps.push(step);
    finding.excerpts[index].forEach(([label, parts], row) => {
      const known = block.lines.get(label);
      block.lines.set(label, { label, parts: parts.length > 1 || !known ? parts : known.parts, joined: known?.joined ?? row > 0 });
    });
  });
  return blocks.map(listing);
}

function listing({ steps, lines }) {
  const rows = [...lines.values()].map(({ label, parts, joined }, index, all) => {
    const here = steps.filter((step) => step.number === BigInt(label));
    const text = parts.map((part, at) => (at === 1 ? element("mark", highlight(part)) : highlight(part)));
    const isGap = index > 0 && !joined && BigInt(label) !== BigInt(all[index - 1].label) + 1n;
    return [
      isGap && element("tr", element("th", "⋮"), element("td")),
      element(here.length ? "tr." + here.at(-1).kind : "tr", element("th", label), element("td", text)),
      here.filter((step) => step.note).map(noteRow),
    ];
  });
  const title = placeOf(steps.at(-1)) + (steps[0].function ? " in " + steps[0].function : "");
  return element("div.excerpt", element("div.path", title), element("table", rows));
}

function noteRow(step) {
  const turn = step.turn && element("span.turn", step.turn);
  return element("tr.note." + step.kind, element("th"), element("td", turn, prose(step.note)));
}

