//! Writing rows, in weakspot's own column names.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Seek, Write},
    path::Path,
};

use anyhow::{Context, Result, bail};
use flate2::write::GzEncoder;
use serde_json::Value;
use weakspot_files::Output;

use super::{Row, columns::same_name};

const OWN_COLUMNS: [&str; 10] =
    ["id", "code", "label", "cwe", "cve", "project", "pair", "family", "subject", "facts"];

enum Format {
    Lines,
    Array { is_empty: bool },
    Csv(Table),
}

enum Stream {
    Plain(Output),
    Gzip(GzEncoder<Output>),
    Zstd(zstd::Encoder<'static, Output>),
}

impl Stream {
    fn inner(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(output) => output,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner().write(bytes)
    }

    /// Flushing an encoder would end a block; [`Writer::finish`] writes out what is left.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A data set being written. The file appears, whole, on [`finish`](Writer::finish).
pub struct Writer {
    format: Format,
    out: BufWriter<Stream>,
}

impl Writer {
    /// The name gives the format: `.jsonl`, `.json` or `.csv`, which `.gz` or `.zst` may follow.
    pub fn create(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let bare = name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(&name);
        let format = match bare.rsplit('.').next() {
            Some("jsonl" | "ndjson") => Format::Lines,
            Some("json") => Format::Array { is_empty: true },
            Some("csv") => Format::Csv(Table::new()?),
            _ => bail!(
                "cannot write {}: the name must end in .jsonl, .json or .csv, which .gz or .zst may follow",
                path.display()
            ),
        };
        let output = Output::create(path)?;
        let stream = match &name[bare.len()..] {
            ".gz" => Stream::Gzip(GzEncoder::new(output, flate2::Compression::default())),
            ".zst" => Stream::Zstd(zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?),
            _ => Stream::Plain(output),
        };
        Ok(Self { format, out: BufWriter::with_capacity(1 << 16, stream) })
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        let row = without_namesakes(row);
        match &mut self.format {
            Format::Lines => {
                serde_json::to_writer(&mut self.out, &row)?;
                self.out.write_all(b"\n")?;
            }
            Format::Array { is_empty } => {
                self.out.write_all(if std::mem::take(is_empty) { b"[\n" } else { b",\n" })?;
                serde_json::to_writer(&mut self.out, &row)?;
            }
            Format::Csv(table) => table.add(&row)?,
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        match self.format {
            Format::Lines => {}
            Format::Array { is_empty } => self.out.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?,
            Format::Csv(table) => table.write(&mut self.out)?,
        }
        let output = match self.out.into_inner().map_err(io::IntoInnerError::into_error)? {
            Stream::Plain(output) => output,
            Stream::Gzip(encoder) => encoder.finish()?,
            Stream::Zstd(encoder) => encoder.finish()?,
        };
        Ok(output.commit()?)
    }
}

/// An unused column that has the name of one of weakspot's own would be read in its place, so it is renamed.
fn without_namesakes(row: &Row) -> Cow<'_, Row> {
    let mut renamed = Cow::Borrowed(row);
    for (name, value) in row.other.iter().filter(|it| OWN_COLUMNS.iter().any(|own| same_name(it.0, own))) {
        let other = &mut renamed.to_mut().other;
        let mut free = format!("original_{name}");
        while other.contains_key(&free) {
            free.insert_str(0, "original_");
        }
        other.remove(name);
        other.insert(free, value.clone());
    }
    renamed
}

/// Any row may bring a new column, so a CSV file's rows wait on disk until its header is known.
struct Table {
    waiting: BufWriter<File>,
    other_columns: BTreeSet<String>,
}

const CANNOT_WAIT: &str = "cannot keep the rows in the temporary folder";

impl Table {
    fn new() -> Result<Table> {
        let waiting = BufWriter::new(tempfile::tempfile().context(CANNOT_WAIT)?);
        Ok(Table { waiting, other_columns: BTreeSet::new() })
    }

    fn add(&mut self, row: &Row) -> Result<()> {
        self.other_columns.extend(row.other.keys().cloned());
        let mut values = serde_json::to_value(row)?;
        values["cwe"] = row.cwe.join(" ").into();
        serde_json::to_writer(&mut self.waiting, &values).context(CANNOT_WAIT)?;
        self.waiting.write_all(b"\n").context(CANNOT_WAIT)
    }

    fn write(mut self, out: impl Write) -> Result<()> {
        let columns = OWN_COLUMNS.into_iter().chain(self.other_columns.iter().map(String::as_str));
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(columns.clone())?;
        self.waiting.rewind().context(CANNOT_WAIT)?;
        for line in BufReader::new(self.waiting.get_ref()).lines() {
            let values: Value = serde_json::from_str(&line?)?;
            csv.write_record(columns.clone().map(|column| match &values[column] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            }))?;
        }
        Ok(csv.flush()?)
    }
}
