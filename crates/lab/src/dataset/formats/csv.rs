//! CSV, also as spreadsheets save it: other delimiters, a title above the header, empty rows, totals.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use csv::{ByteRecord, Reader, ReaderBuilder};

use super::{Columns, Record, Visit, text};

/// The header is among this many first rows.
const TITLE_ROWS: usize = 20;
const TOTALS: [&str; 5] = ["total", "totals", "subtotal", "grand total", "sum"];

fn reader<R: Read>(input: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(input)
}

fn names(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect()
}

/// The delimiter, and the rows above the header: the first row that names a column of code.
fn dialect(head: &[u8], columns: &Columns) -> (u8, usize) {
    let header_with = |delimiter| {
        let mut rows = reader(head, delimiter).into_byte_records().take(TITLE_ROWS).map_while(Result::ok);
        Some((delimiter, rows.position(|row| columns.has_code(names(&row).iter()))?))
    };
    b",;\t|".iter().copied().filter_map(header_with).min_by_key(|&(_, above)| above).unwrap_or((b',', 0))
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// The word, and then only numbers: no cell of such a row can be a function.
fn is_total(record: &ByteRecord) -> bool {
    let mut cells = record.iter().filter(|cell| !is_blank(cell)).map(<[u8]>::trim_ascii);
    let first = cells.next().map(|cell| cell.strip_suffix(b":").unwrap_or(cell)).unwrap_or_default();
    TOTALS.iter().any(|word| first.eq_ignore_ascii_case(word.as_bytes()))
        && !cells.flatten().any(u8::is_ascii_alphabetic)
}

pub fn read(head: &[u8], input: impl Read, columns: &Columns, visit: Visit) -> Result<()> {
    let (delimiter, above) = dialect(head, columns);
    let mut records = (1..).zip(reader(input, delimiter).into_byte_records()).skip(above);
    let Some((_, header)) = records.next() else { return Ok(()) };
    let names = names(&header?);
    columns.require_code(&names)?;
    let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    for (number, record) in records {
        let record = record.with_context(|| format!("row {number}"))?;
        if record.iter().all(is_blank) || is_total(&record) {
            continue;
        }
        ensure!(
            record.len() >= named && record.iter().skip(names.len()).all(is_blank),
            "row {number}: it has {} cells and the header has {named}; is a quote missing?",
            record.len()
        );
        let cells = names.iter().zip(&record).filter(|(name, _)| !name.is_empty());
        visit(Record::new(number, cells.map(|(name, cell)| (name.clone(), text(cell))).collect()))?;
    }
    Ok(())
}
