// The summary, the filters and the lists.

// Addresses can be too large for a number, so they are read from their digits.
const report = JSON.parse(byId("data").textContent, (key, value, context) =>
  key === "address" ? hex(BigInt(context?.source ?? value)) : value,
);
const order = (finding) => LEVELS.indexOf(finding.severity) * LEVELS.length + LEVELS.indexOf(finding.confidence);
const findings = report.findings.toSorted((a, b) => order(a) - order(b));
const filters = byId("filters").elements;
// The folder or file that the map has entered.
let scope = "";

function drawSummary() {
  const { summary, failures } = report;
  const figure = (number, label, level) => element(level ? "div.figure." + level : "div.figure", element("b", grouped(number)), label);
  const severities = LEVELS.map((level) => {
    const number = findings.filter((finding) => finding.severity === level && !finding.suppressed).length;
    return figure(number, level + " severity", number > 0 && level);
  });
  const counted = (number, noun, level) => figure(number, plural(number, noun), level);
  const isClean = summary.findings + failures.length === 0;
  const figures = [
    counted(summary.findings, summary.unchanged ? "new finding" : "finding", isClean && "good"),
    severities,
    counted(summary.source_files + summary.binaries, "scanned file"),
    counted(summary.functions, "function"),
  ];
  const alert = `The scan is incomplete: ${count(failures.length, "error")}, listed under “Not scanned”.`;
  if (failures.length) byId("summary").append(element("p.alert", alert));
  byId("summary").append(element("div.figures", figures), element("p.faint", report.closing.join(" ")));
}

function story(finding) {
  const { advice, suppressed, probability } = finding;
  return element(
    "div.story",
    listings(finding),
    probability != null && element("p", `A model judged this ${Math.round(100 * probability)}% likely to be a flaw.`),
    advice && element("p", element("b", "To mend it: "), prose(advice)),
    suppressed && element("p", element("b", "Suppressed: "), element("code", suppressed.mark), " ", suppressed.reason),
  );
}

function card(finding, index) {
  const facts = [finding.rule, "CWE-" + finding.cwe, finding.confidence + " confidence", finding.suppressed && "suppressed"];
  const summary = element(
    "summary",
    element("span.badge", finding.severity),
    element("b", prose(finding.message)),
    element("span.faint", element("span.path", placeOf(finding)), facts.filter(Boolean).map((fact) => " · " + fact)),
  );
  const details = element("details.finding." + finding.severity, summary);
  // Listings are drawn when first opened, which keeps thousands of findings quick.
  const fill = () => details.open && details.children.length === 1 && details.append(story(finding));
  Object.assign(details, { ontoggle: fill, open: index < 5 }).ontoggle();
  return details;
}

function isChosen(finding) {
  const text = `${finding.message} ${finding.path} ${finding.function} CWE-${finding.cwe}`.toLowerCase();
  return (
    ["rule", "severity", "confidence"].every((name) => ["", finding[name]].includes(filters[name].value)) &&
    filters.search.value.toLowerCase().split(" ").every((word) => text.includes(word))
  );
}

function drawFindings(chosen) {
  const list = element("div");
  const empty = element("p.empty", findings.length ? "No finding matches." : report.closing.at(-1));
  byId("list").replaceChildren(...(chosen.length ? [list, paged(list, chosen, 50, card)] : [empty]));
  byId("tally").textContent = `${grouped(chosen.length)} of ${grouped(findings.length)}${scope && " in " + scope}`;
}

function drawRanking() {
  const functions = report.functions.filter(({ path, findings }) => !findings && isWithin(path, scope));
  const cells = (ranked) => [
    withVariables(element("span.meter", ranked.risk.toFixed(2)), { risk: ranked.risk }),
    ranked.flagged ? "flagged" : "",
    element("code", ranked.name),
    element("span.path", placeOf(ranked)),
    [prose(ranked.reason), ranked.flagged && ranked.likely_cwe && ` (likely ${ranked.likely_cwe})`],
  ];
  const empty = element("p.empty", "None of the highest-ranked functions is here; ", element("code", "weakspot rank"), " lists them all.");
  const headings = ["Risk", "Verdict", "Function", "Where", "Why"];
  byId("functions").replaceChildren(...(functions.length ? sheet(headings, functions, cells) : [empty]));
}

function drawOmissions() {
  const omitted = [...report.failures, ...report.skipped.filter(({ reason }) => reason !== "not-code")];
  const cells = ({ path, reason, message }) => [element("span.path", path), [!reason && element("b", "Error: "), prose(message)]];
  const empty = element("p.empty", "All the code that was found was scanned.");
  byId("omitted").append(...(omitted.length ? sheet(["Path", "Why"], omitted, cells) : [empty]));
}

function draw() {
  const chosen = findings.filter((finding) => isWithin(finding.path, scope) && isChosen(finding));
  drawMap(scope, report.files, chosen, (path) => {
    scope = path;
    draw();
  });
  drawFindings(chosen);
  drawRanking();
}

document.title = `weakspot: ${report.subject}`;
byId("subject").append(report.subject, element("span", `scanned by weakspot ${report.version}`));
byId("risk").hidden = report.files.length < 2;
for (const [name, counts] of ["rule", "severity", "confidence"].map((name) => [name, Map.groupBy(findings, (it) => it[name])])) {
  const values = name === "rule" ? [...counts.keys()].sort() : LEVELS.filter((level) => counts.has(level));
  filters[name].append(...values.map((value) => new Option(`${value} (${grouped(counts.get(value).length)})`, value)));
}
Object.assign(byId("filters"), { oninput: draw, onsubmit: () => false, hidden: findings.length === 0 });
drawSummary();
drawOmissions();
draw();
