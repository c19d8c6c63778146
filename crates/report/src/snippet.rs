//! One finding, drawn like a compiler error.

use std::collections::BTreeMap;

use annotate_snippets::{
    Annotation, AnnotationKind, Element, Group, Level as Heading, Origin, Renderer, Snippet,
};
use weakspot_ir::{Evidence, Severity};

use crate::{Level, Line, Palette, Position, Reported, Site, printable};

const PLACEHOLDER: &str = "<place>";

/// A site, and the text under it.
struct Marker<'a> {
    site: &'a Site,
    kind: AnnotationKind,
    label: String,
}

pub fn render(finding: &Reported, palette: Palette) -> String {
    let heading = match (&finding.suppression, finding.severity) {
        (Some(_), _) => Heading::NOTE.with_name("suppressed"),
        (None, Severity::High) => Heading::ERROR,
        (None, _) => Heading::WARNING,
    };
    let title = heading.primary_title(printable(&finding.headline()).into_owned()).id(finding.rule.name);
    let mut body = Group::with_title(title).elements(by_file(finding).iter().map(|markers| draw(markers)));
    let remarks = notes(finding).into_iter().map(|note| (Heading::NOTE, note));
    let advice = (!finding.advice.is_empty()).then(|| (Heading::HELP, finding.advice.clone()));
    for (heading, text) in remarks.chain(advice) {
        body = body.element(heading.message(printable(&text).into_owned()));
    }
    let renderer = if palette == Palette::Plain { Renderer::plain() } else { Renderer::styled() };
    with_place(&renderer.render(&[body]), &printable(&finding.site.place()))
}

/// The renderer counts its own line and column, which suit neither an address nor a clipped line.
fn with_place(rendered: &str, place: &str) -> String {
    let parts = rendered.split_once('\n').and_then(|(title, rest)| Some((title, rest.split_once('\n')?)));
    let Some((title, (origin, rest))) = parts else { return rendered.to_owned() };
    let arrow = origin.split(PLACEHOLDER).next().unwrap_or_default();
    format!("{title}\n{arrow}{place}\n{rest}")
}

fn notes(finding: &Reported) -> Vec<String> {
    let origin = match &finding.site.position {
        Position::Machine { source: Some((path, line)), .. } => format!(" at {path}:{line}"),
        _ => String::new(),
    };
    let evidence = match finding.evidence {
        Evidence::Flow => String::new(),
        Evidence::Learned { probability } => format!("; a model's judgement ({:.0}%)", probability * 100.0),
        Evidence::Known => "; it matches a known flaw".to_owned(),
    };
    let (severity, confidence) = (finding.severity.name(), finding.confidence.name());
    let function = match finding.site.function.as_str() {
        "" => String::new(),
        name => format!("in `{name}`{origin}; "),
    };
    let mut notes = vec![format!("{function}{severity} severity, {confidence} confidence{evidence}")];
    notes.extend(finding.suppression.iter().map(|suppression| match suppression.reason.as_str() {
        "" => format!("suppressed by `{}`, with no reason given", suppression.mark),
        reason => format!("suppressed by `{}`: {reason}", suppression.mark),
    }));
    notes
}

/// The markers of each file, starting with the fault's. Steps are numbered unless they read downwards.
fn by_file(finding: &Reported) -> Vec<Vec<Marker<'_>>> {
    let reads_downwards = finding.sites().all(|site| site.file == finding.site.file)
        && finding.sites().is_sorted_by_key(|site| site.marked_line().map(|line| line.number));
    let mut files: Vec<Vec<Marker>> = Vec::new();
    let fault = (finding.steps.len(), &finding.site);
    for (index, site) in [fault].into_iter().chain(finding.steps.iter().enumerate()) {
        let note = printable(&site.note);
        let marker = Marker {
            site,
            kind: if index == fault.0 { AnnotationKind::Primary } else { AnnotationKind::Context },
            label: if reads_downwards { note.into_owned() } else { format!("({}) {note}", index + 1) },
        };
        match files.iter_mut().find(|markers| markers[0].site.file == site.file) {
            Some(markers) => markers.push(marker),
            None => files.push(vec![marker]),
        }
    }
    files
}

fn draw<'a>(markers: &[Marker<'a>]) -> Element<'a> {
    // Marked lines go in last: a long line is clipped around its mark.
    let neighbours = markers.iter().flat_map(|marker| &marker.site.excerpt);
    let marked = markers.iter().rev().filter_map(|marker| marker.site.marked_line());
    let lines: BTreeMap<u64, &Line> = neighbours.chain(marked).map(|line| (line.number, line)).collect();
    let Marker { site, kind, .. } = markers[0];
    let path = if kind == AnnotationKind::Primary {
        PLACEHOLDER.into()
    } else {
        printable(site.file.shown.as_str())
    };
    match site.position {
        _ if site.marked_line().is_none() => Origin::path(path).into(),
        Position::Text { .. } => source(markers, &lines).path(path).into(),
        Position::Machine { .. } => disassembly(markers, &lines).path(path).into(),
    }
}

/// The renderer takes consecutive lines, so those between excerpts are blank; it folds them away.
fn source<'a>(markers: &[Marker<'a>], lines: &BTreeMap<u64, &Line>) -> Snippet<'a, Annotation<'a>> {
    let first = lines.keys().next().copied().unwrap_or(1);
    let mut listing = Listing::default();
    let mut next = first;
    for line in lines.values() {
        listing.text.push_str(&"\n".repeat((line.number - next) as usize));
        listing.push("", line, markers);
        next = line.number + 1;
    }
    Snippet::source(listing.text).line_start(first as usize).annotations(listing.annotations)
}

fn disassembly<'a>(markers: &[Marker<'a>], lines: &BTreeMap<u64, &Line>) -> Snippet<'a, Annotation<'a>> {
    let excerpts = || markers.iter().map(|marker| &marker.site.excerpt);
    let mut listing = Listing::default();
    for (index, line) in lines.values().enumerate() {
        let continues = excerpts().any(|excerpt| excerpt.iter().skip(1).any(|it| it.number == line.number));
        if index > 0 && !continues {
            listing.text.push_str("...\n");
        }
        listing.push(&format!("{:#x}  ", line.number), line, markers);
    }
    listing.text.pop();
    Snippet::source(listing.text).line_numbering(false).fold(false).annotations(listing.annotations)
}

#[derive(Default)]
struct Listing<'a> {
    text: String,
    annotations: Vec<Annotation<'a>>,
}

impl Listing<'_> {
    fn push(&mut self, prefix: &str, line: &Line, markers: &[Marker]) {
        let offset = self.text.len() + prefix.len();
        for marker in markers {
            let Some(own) = marker.site.marked_line().filter(|own| own.number == line.number) else {
                continue;
            };
            // A mark made on another clipping of this line has no place here but the shown mark's.
            let mark = if own.text == line.text { &own.mark } else { &line.mark }.clone().unwrap_or_default();
            let label = Some(marker.label.clone()).filter(|label| !label.is_empty());
            self.annotations.push(marker.kind.span(offset + mark.start..offset + mark.end).label(label));
        }
        self.text.extend([prefix, &line.text, "\n"]);
    }
}
