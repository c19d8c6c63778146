//! Writing rows, in weakspot's own column names.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use anyhow::{Result, bail};
use flate2::write::GzEncoder;
use weakspot_files::Output;

use super::Row;

const CSV_COLUMNS: [&str; 10] =
    ["id", "code", "label", "cwe", "cve", "project", "pair", "family", "subject", "facts"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Lines,
    Array,
    Csv,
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
    rows: usize,
    /// A CSV file's further columns: those of its first row.
    other_columns: Vec<String>,
}

impl Writer {
    /// The name gives the format: `.jsonl`, `.json` or `.csv`, which `.gz` or `.zst` may follow.
    pub fn create(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let bare = name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(&name);
        let format = match bare.rsplit('.').next() {
            Some("jsonl" | "ndjson") => Format::Lines,
            Some("json") => Format::Array,
            Some("csv") => Format::Csv,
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
        Ok(Self {
            format,
            out: BufWriter::with_capacity(1 << 16, stream),
            rows: 0,
            other_columns: Vec::new(),
        })
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        match self.format {
            Format::Lines => {
                serde_json::to_writer(&mut self.out, row)?;
                self.out.write_all(b"\n")?;
            }
            Format::Array => {
                self.out.write_all(if self.rows == 0 { b"[\n" } else { b",\n" })?;
                serde_json::to_writer(&mut self.out, row)?;
            }
            Format::Csv => self.write_csv(row)?,
        }
        self.rows += 1;
        Ok(())
    }

    fn write_csv(&mut self, row: &Row) -> Result<()> {
        if self.rows == 0 {
            self.other_columns = row.other.keys().cloned().collect();
        }
        let columns = CSV_COLUMNS.into_iter().chain(self.other_columns.iter().map(String::as_str));
        let mut csv = csv::Writer::from_writer(&mut self.out);
        if self.rows == 0 {
            csv.write_record(columns.clone())?;
        }
        let values = serde_json::to_value(row)?;
        csv.write_record(columns.map(|column| match &values[column] {
            _ if column == "cwe" => row.cwe.join(" "),
            serde_json::Value::Null => String::new(),
            serde_json::Value::String(text) => text.clone(),
            other => other.to_string(),
        }))?;
        Ok(csv.flush()?)
    }

    pub fn finish(mut self) -> Result<()> {
        if self.format == Format::Array {
            self.out.write_all(if self.rows == 0 { b"[]\n" } else { b"\n]\n" })?;
        }
        let output = match self.out.into_inner().map_err(io::IntoInnerError::into_error)? {
            Stream::Plain(output) => output,
            Stream::Gzip(encoder) => encoder.finish()?,
            Stream::Zstd(encoder) => encoder.finish()?,
        };
        Ok(output.commit()?)
    }
}
