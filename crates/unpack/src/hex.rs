//! Intel HEX: lines of text, each with a few bytes and their address.

use ihex::Record;

use crate::budget::Budget;
use crate::walk::Fault;

/// Runs closer than this are one image, with erased flash between them.
const LARGEST_GAP: u64 = 64 << 10;
const ERASED: u8 = 0xff;

pub(crate) struct Run {
    pub base: u64,
    pub bytes: Vec<u8>,
}

fn without_preamble(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).trim_ascii_start()
}

pub(crate) fn is_hex(text: &[u8]) -> bool {
    let Some(record) = without_preamble(text).strip_prefix(b":") else { return false };
    let digits = record.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    digits >= 10 && record.get(digits).is_none_or(u8::is_ascii_whitespace)
}

/// The memory that `text` describes, in order of address.
pub(crate) fn runs(text: &[u8], budget: &mut Budget) -> Result<Vec<Run>, Fault> {
    let mut records = data_records(text)?;
    records.sort_by_key(|record| record.base);
    let mut runs: Vec<Run> = Vec::new();
    let held_outside = budget.held;
    let merged = records.into_iter().try_for_each(|record| {
        match runs.last_mut().filter(|run| record.base <= run.base + run.bytes.len() as u64 + LARGEST_GAP) {
            Some(run) => {
                let start = (record.base - run.base) as usize;
                let end = start + record.bytes.len();
                let more = end.saturating_sub(run.bytes.len());
                budget.grow(&mut run.bytes, more)?;
                run.bytes.resize(run.bytes.len() + more, ERASED);
                run.bytes[start..end].copy_from_slice(&record.bytes);
            }
            None => {
                budget.count_entry()?;
                budget.held += runs.last().map_or(0, |run| run.bytes.len());
                runs.push(record);
            }
        }
        Ok(())
    });
    budget.held = held_outside;
    merged.map(|()| runs)
}

fn data_records(text: &[u8]) -> Result<Vec<Run>, Fault> {
    let text = String::from_utf8_lossy(without_preamble(text)).replace("\r\n", "\n");
    let (mut records, mut upper_address, mut ended) = (Vec::new(), 0, false);
    for (index, line) in text.split(['\n', '\r']).map(str::trim).enumerate() {
        // Tools join a boot loader's file and an application's, and leave remarks after the end.
        if line.is_empty() || ended && !line.starts_with(':') {
            continue;
        }
        let record = Record::from_record_string(line)
            .map_err(|error| Fault::Damaged(format!("line {}: {error}", index + 1)))?;
        ended = record == Record::EndOfFile;
        match record {
            Record::Data { offset, value } => {
                records.push(Run { base: upper_address + u64::from(offset), bytes: value })
            }
            Record::ExtendedSegmentAddress(segment) => upper_address = u64::from(segment) << 4,
            Record::ExtendedLinearAddress(upper) => upper_address = u64::from(upper) << 16,
            Record::EndOfFile => upper_address = 0,
            Record::StartSegmentAddress { .. } | Record::StartLinearAddress(_) => {}
        }
    }
    if ended { Ok(records) } else { Err(Fault::truncated()) }
}
