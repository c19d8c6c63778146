//! The file formats. Each cuts a file into records, and knows nothing of what the columns mean.

mod csv;
mod hdf5;
mod json;
mod parquet;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use super::{Columns, columns::Fields, compression};

/// The most text in one line of JSON Lines.
const MAX_LINE_BYTES: u64 = 64 << 20;
/// How much of a text file is looked at to tell its format and find its header.
const HEAD_BYTES: u64 = 64 << 10;

pub struct Record {
    /// Its line in JSON Lines, its row in a spreadsheet, and otherwise its place, from 1.
    number: u64,
    content: Content,
}

enum Content {
    /// A line of JSON, left for the thread pool to parse.
    Line(Vec<u8>),
    Fields(Fields),
}

impl Record {
    fn new(number: u64, fields: Fields) -> Self {
        Self { number, content: Content::Fields(fields) }
    }

    /// Roughly the memory that it holds.
    pub fn size(&self) -> usize {
        let texts = |fields: &Fields| fields.values().filter_map(Value::as_str).map(str::len).sum();
        256 + match &self.content {
            Content::Line(line) => line.len(),
            Content::Fields(fields) => texts(fields),
        }
    }

    /// What `read` makes of its fields and its number.
    pub fn read<T>(self, read: impl FnOnce(Fields, u64) -> Result<T>) -> Result<T> {
        let fields = match self.content {
            Content::Line(line) => json::parse_line(line),
            Content::Fields(fields) => Ok(fields),
        };
        fields.and_then(|fields| read(fields, self.number)).with_context(|| format!("row {}", self.number))
    }
}

type Visit<'a> = &'a mut dyn FnMut(Record) -> Result<()>;

/// Tells the format by the file's content, whatever its name.
pub fn read(path: &Path, columns: &Columns, visit: Visit) -> Result<()> {
    let file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let (compressed, mut input) = match compression::decoder(file)? {
        Ok(decoder) => (true, decoder),
        Err(plain) => (false, Box::new(plain) as Box<dyn Read>),
    };
    let magic = head(&mut input, 4)?;
    let read_table = match magic.as_slice() {
        b"\x89HDF" => hdf5::read,
        b"PAR1" => parquet::read,
        b"PK\x03\x04" => bail!("it is a ZIP archive or a workbook; unpack it, or save it as CSV"),
        _ => return read_text(magic.chain(input), columns, visit),
    };
    if !compressed && path.is_file() {
        return read_table(path, visit);
    }
    // These formats need to seek.
    let mut unpacked = tempfile::NamedTempFile::new()?;
    io::copy(&mut magic.chain(input), &mut unpacked)?;
    read_table(unpacked.path(), visit)
}

fn read_text(input: impl Read, columns: &Columns, visit: Visit) -> Result<()> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let start = head(&mut text, HEAD_BYTES)?;
    let input: &mut dyn BufRead = &mut BufReader::with_capacity(1 << 16, start.chain(text));
    let start = start.trim_ascii_start();
    let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or(start);
    match start.first() {
        None => Ok(()),
        Some(b'[') => json::read_array(input, visit),
        Some(b'{') if first_line.len() == start.len() || first_line.trim_ascii_end().ends_with(b"}") => {
            json::read_lines(input, visit)
        }
        Some(b'{') => json::read_objects(input, visit),
        Some(_) => csv::read(start, input, columns, visit),
    }
}

fn head(input: &mut impl Read, bytes: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    input.take(bytes).read_to_end(&mut head)?;
    Ok(head)
}

/// Code in a legacy encoding differs only inside its comments and literals, which no model reads.
fn text(bytes: &[u8]) -> Value {
    Value::String(weakspot_source::decode(bytes).into_owned())
}
