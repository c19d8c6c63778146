//! Prints the intermediate form of a file: `dump FILE [HEADER...]`.

use std::error::Error;
use std::{env, fs};

use weakspot_source::{Headers, Options, decode, lower};

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<String> = env::args().skip(1).collect();
    let read = |path| fs::read(path).map(|bytes| decode(&bytes).into_owned());
    let texts = paths.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let files: Vec<_> = paths.iter().zip(&texts).map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let ((path, text), headers) = files.split_first().ok_or("usage: dump FILE [HEADER...]")?;
    let options = Options::default();
    print!("{}", lower(path, text, &Headers::new(headers, &options), &options)?.unit);
    Ok(())
}
