//! Reads every C and C++ file under a folder on one thread, and prints how much of it was understood and how
//! long that took: `coverage FOLDER [--no-headers] [--list]`.

use std::error::Error;
use std::path::Path;
use std::time::Instant;
use std::{env, fs, io};

use weakspot_source::{FileKind, Headers, Options, decode, lower};

fn collect(path: &Path, files: &mut Vec<(String, String)>) -> io::Result<()> {
    let name = path.to_string_lossy();
    if path.symlink_metadata()?.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| collect(&entry?.path(), files));
    }
    if FileKind::of(&name).is_some() && path.is_file() {
        files.push((name.into_owned(), decode(&fs::read(path)?).into_owned()));
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let has_flag = |flag: &str| env::args().any(|argument| argument == flag);
    let (list, no_headers) = (has_flag("--list"), has_flag("--no-headers"));
    let folder = env::args().nth(1).ok_or("usage: coverage FOLDER [--no-headers] [--list]")?;
    let mut files = Vec::new();
    collect(folder.as_ref(), &mut files)?;
    files.sort();
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;

    let (start, options) = (Instant::now(), Options::default());
    let headers =
        files.iter().filter(|(path, _)| !no_headers && FileKind::of(path) == Some(FileKind::Header));
    let headers: Vec<_> = headers.map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let headers = Headers::new(&headers, &options);
    let indexing = start.elapsed();
    let (mut functions, mut lines, mut whole_lines, mut unread) = (0, 0, 0, 0);
    for (path, text) in &files {
        let Ok(lowered) =
            lower(path, text, &headers, &options).inspect_err(|error| println!("{path}: {error}"))
        else {
            continue;
        };
        for function in &lowered.functions {
            let length = function.end_line - function.start_line + 1;
            lines += length;
            whole_lines += if function.skipped_lines.is_empty() { length } else { 0 };
            if list {
                println!(
                    "{path}:{}: function {} to line {}",
                    function.start_line, function.name, function.end_line
                );
                function.skipped_lines.iter().for_each(|line| println!("{path}:{line}: skipped"));
            }
        }
        lowered.unread_lines.iter().filter(|_| list).for_each(|line| println!("{path}:{line}: unread"));
        functions += lowered.functions.len();
        unread += lowered.unread_lines.len();
    }
    let share = 100.0 * f64::from(whole_lines) / f64::from(lines);
    println!("{} files, {functions} functions, {unread} unread pieces outside functions", files.len());
    println!("{share:.2}% of {lines} function lines are in functions with no skipped statement");
    println!("{:.3?} in all, {indexing:.3?} of it for the headers", start.elapsed());
    Ok(())
}
