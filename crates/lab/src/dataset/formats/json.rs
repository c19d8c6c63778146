//! JSON Lines, a JSON array of objects, and objects one after another.

use std::{
    fmt,
    io::{BufRead, Read},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserializer as _, de};
use serde_json::Deserializer;

use super::{Content, Fields, MAX_LINE_BYTES, Record, Visit};

pub fn read_lines(input: &mut dyn BufRead, visit: Visit) -> Result<()> {
    for number in 1.. {
        let mut line = Vec::new();
        let length = input
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .with_context(|| format!("row {number}"))?;
        ensure!(
            (length as u64) < MAX_LINE_BYTES,
            "row {number}: it is longer than {} MB",
            MAX_LINE_BYTES >> 20
        );
        if length == 0 {
            break;
        }
        if !line.trim_ascii().is_empty() {
            visit(Record { number, content: Content::Line(line) })?;
        }
    }
    Ok(())
}

pub fn parse_line(line: &[u8]) -> Result<Fields> {
    serde_json::from_str(&weakspot_source::decode(line.trim_ascii_end()))
        .map_err(|error| anyhow!("it is not a JSON object: {}", error.to_string().replace(" line 1 ", " ")))
}

pub fn read_objects(input: &mut dyn BufRead, visit: Visit) -> Result<()> {
    for (number, fields) in (1..).zip(Deserializer::from_reader(input).into_iter()) {
        visit(Record::new(number, fields.with_context(|| format!("row {number}"))?))?;
    }
    Ok(())
}

pub fn read_array(input: &mut dyn BufRead, visit: Visit) -> Result<()> {
    let (mut json, mut number) = (Deserializer::from_reader(input), 1);
    json.deserialize_seq(Elements { number: &mut number, visit }).with_context(|| format!("row {number}"))?;
    Ok(json.end()?)
}

/// Hands on an array's elements one at a time, so that the array is never held.
struct Elements<'a> {
    number: &'a mut u64,
    visit: Visit<'a>,
}

impl<'de> de::Visitor<'de> for Elements<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array of objects")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        while let Some(fields) = elements.next_element()? {
            (self.visit)(Record::new(*self.number, fields)).map_err(de::Error::custom)?;
            *self.number += 1;
        }
        Ok(())
    }
}
