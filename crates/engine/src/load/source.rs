//! Reads a tree of source, in batches that fit in memory.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;
use weakspot_ir::{Name, Unit};
use weakspot_report::FileName;
use weakspot_source::{FileKind, Headers, MAX_FILE_BYTES};

use super::includes::Includes;
use super::{Body, Code, CodeFile, Input, Omissions, guarded};
use crate::Settings;
use crate::project::spell;

/// The most source that is analysed together: about two million lines.
pub const BATCH_BYTES: u64 = 64 << 20;

pub struct Text {
    pub file: Arc<FileName>,
    /// The path that the front end and the unit know it by.
    key: Name,
    pub text: String,
}

impl Text {
    pub fn read(input: &Input) -> io::Result<Text> {
        let text = weakspot_source::decode(&input.read(MAX_FILE_BYTES as u64)?).into_owned();
        // Lexed, such a file would hold no function, and so look clean.
        if memchr::memchr_iter(0, text.as_bytes()).count() > text.len() / 10 {
            return Err(io::Error::other("it is not text in UTF-8, or in UTF-16 with a byte-order mark"));
        }
        Ok(Text { file: input.file.clone(), key: spell(&input.file.in_project), text })
    }
}

/// Cuts files, in order of their paths, into batches. Each cut is at the shallowest folder boundary that
/// leaves the batch at least half full, so that neighbours stay together.
pub fn batches(mut files: &[Input]) -> impl Iterator<Item = &[Input]> {
    std::iter::from_fn(move || {
        let totals = files.iter().scan(0, |total, file| {
            *total += file.size;
            Some(*total)
        });
        let totals: Vec<u64> = totals.take_while(|&total| total <= BATCH_BYTES).collect();
        let shared_depth = |&cut: &usize| {
            let (before, after) = (&files[cut - 1].file.in_project, &files[cut].file.in_project);
            before.iter().zip(after).take_while(|(a, b)| a == b).count()
        };
        let cut = if totals.len() == files.len() {
            files.len()
        } else {
            let half_full = totals.partition_point(|&total| total < BATCH_BYTES / 2);
            (half_full.max(1)..=totals.len()).rev().min_by_key(shared_depth).unwrap_or(1)
        };
        files.split_off(..cut).filter(|batch| !batch.is_empty())
    })
}

pub fn lower(batch: &[Input], includes: &Includes, settings: &Settings, omissions: &mut Omissions) -> Code {
    let read: Vec<_> = batch.par_iter().map(Text::read).collect();
    let texts: Vec<Text> = (read.into_iter().zip(batch))
        .filter_map(|(text, input)| text.map_err(|error| omissions.unreadable(&input.file, error)).ok())
        .collect();
    let headers = match guarded(|| index(&texts, &includes.outside(&texts), settings)) {
        Ok(headers) => headers,
        Err(panic) => {
            omissions.fail(&batch[0].file, format!("its headers were not read: {panic}"));
            Headers::default()
        }
    };
    // Long files go first, so that no thread is left alone with one at the end.
    let mut queue: Vec<_> = texts.into_iter().enumerate().collect();
    queue.sort_by_key(|(_, text)| std::cmp::Reverse(text.text.len()));
    let mut lowered: Vec<_> = (queue.into_iter().par_bridge())
        .map(|(index, text)| (index, text.file.clone(), lower_file(text, &headers, settings)))
        .collect();
    lowered.sort_unstable_by_key(|(index, ..)| *index);
    let usable =
        lowered.into_iter().filter_map(|(_, file, it)| it.map_err(|why| omissions.fail(&file, why)).ok());
    let (files, units) = usable.unzip();
    Code { files, units }
}

fn index(batch: &[Text], outside: &[Text], settings: &Settings) -> Headers {
    let is_header = |text: &&Text| FileKind::of(&text.key) == Some(FileKind::Header);
    let headers = batch.iter().filter(is_header).chain(outside);
    let headers: Vec<_> = headers.map(|text| (text.key.as_str(), text.text.as_str())).collect();
    Headers::new(&headers, settings.build.for_headers())
}

fn lower_file(text: Text, headers: &Headers, settings: &Settings) -> Result<(CodeFile, Unit), String> {
    let Text { file, key, text } = text;
    let options = settings.build.for_file(&file.in_project);
    let lowered = guarded(|| weakspot_source::lower(&key, &text, headers, options))?;
    let lowered = lowered.map_err(|error| error.to_string())?;
    settings.progress.advance(text.len() as u64);
    let body = Body::Source { text, functions: lowered.functions, unread_lines: lowered.unread_lines };
    Ok((CodeFile { file, body }, lowered.unit))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::load::Content;

    fn cut(files: &[(&str, u64)]) -> Vec<usize> {
        let input = |&(path, mebibytes): &(&str, u64)| Input {
            file: Arc::new(FileName { shown: path.into(), in_project: path.into() }),
            size: mebibytes << 20,
            content: Content::Disk(path.into()),
            named: false,
        };
        batches(&files.iter().map(input).collect::<Vec<_>>()).map(<[_]>::len).collect()
    }

    #[test]
    fn a_large_tree_is_cut_between_folders() {
        assert_eq!(cut(&[("a/1.c", 20), ("a/2.c", 20), ("b/1.c", 20), ("b/2.c", 20)]), [2, 2]);
        assert_eq!(cut(&[("a/1.c", 1), ("b/1.c", 1)]), [2]);
        assert_eq!(cut(&[("huge.c", 900), ("small.c", 1)]), [1, 1]);
        assert_eq!(cut(&[]), [0; 0]);
    }
}
