//! JSON Lines, a JSON array of objects, and objects one after another.

use std::{
    fmt,
    io::{self, BufRead, BufReader, Read},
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

pub fn parse_line(mut line: Vec<u8>) -> Result<Fields> {
    let parse = |line: &[u8]| serde_json::from_str(&weakspot_source::decode(line.trim_ascii_end()));
    let fields = parse(&line).or_else(|_| {
        Place::default().blank_nans(&mut line);
        parse(&line)
    });
    fields.map_err(|error| anyhow!("it is not a JSON object: {}", error.to_string().replace(" line 1 ", " ")))
}

pub fn read_objects(input: &mut dyn BufRead, visit: Visit) -> Result<()> {
    for (number, fields) in (1..).zip(Deserializer::from_reader(without_nans(input)).into_iter()) {
        visit(Record::new(number, fields.with_context(|| format!("row {number}"))?))?;
    }
    Ok(())
}

pub fn read_array(input: &mut dyn BufRead, visit: Visit) -> Result<()> {
    let (mut json, mut number) = (Deserializer::from_reader(without_nans(input)), 1);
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

/// Where a byte stands in JSON text.
#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Outside,
    String,
    Escape,
    AfterN,
    AfterNa,
}

impl Place {
    /// Python writes a missing value from pandas as `NaN`, which isn't JSON. It becomes `""` and a space.
    fn blank_nans(&mut self, bytes: &mut [u8]) {
        for byte in bytes {
            (*self, *byte) = match (*self, *byte) {
                (Self::Outside, b'N') => (Self::AfterN, b'"'),
                (Self::AfterN, b'a') => (Self::AfterNa, b'"'),
                (Self::AfterNa, b'N') => (Self::Outside, b' '),
                // No JSON has this byte, so any other word that starts with N is still an error.
                (Self::AfterN | Self::AfterNa, _) => (Self::Outside, 0),
                (Self::String, b'\\') => (Self::Escape, *byte),
                (Self::String, b'"') => (Self::Outside, *byte),
                (Self::Outside, b'"') | (Self::String | Self::Escape, _) => (Self::String, *byte),
                (Self::Outside, _) => (Self::Outside, *byte),
            };
        }
    }
}

struct WithoutNans<R>(R, Place);

fn without_nans(input: impl Read) -> impl Read {
    BufReader::new(WithoutNans(input, Place::default()))
}

impl<R: Read> Read for WithoutNans<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.blank_nans(&mut buffer[..length]);
        Ok(length)
    }
}
