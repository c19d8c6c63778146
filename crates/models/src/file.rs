//! The model file: a magic number, a format version and a checksum, then a postcard body.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use weakspot_features::Vocabulary;
use weakspot_learn::{Calibration, Kind};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Head, Header, Model, Role};

const MAGIC: &[u8; 8] = b"WSPMODEL";
const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a weakspot model")]
    NotAModel,
    #[error("it has format version {0}, and this release reads up to {VERSION}; update weakspot")]
    TooNew(u32),
    #[error("it is of the kind `{0}`, which this release doesn't have; update weakspot")]
    UnknownKind(String),
    #[error("it is damaged ({0}); copy or train it again")]
    Damaged(String),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot open the model {}: {cause}", path.display())]
    InFile { path: PathBuf, cause: Box<Error> },
}

fn damaged(cause: impl ToString) -> Error {
    Error::Damaged(cause.to_string())
}

#[derive(Serialize, Deserialize)]
struct Body<'a> {
    /// The header and a [`Label`] for each classifier, as JSON.
    about: &'a str,
    words: Vec<String>,
    classifiers: Vec<&'a [u8]>,
}

#[derive(Serialize, Deserialize)]
struct Label {
    role: Role,
    kind: String,
    calibration: Calibration,
    threshold: f32,
}

impl Model {
    pub fn open(path: &Path) -> Result<Model, Error> {
        let read = || {
            // The magic number comes first, so that a huge file of another kind is refused unread.
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
            if bytes == MAGIC {
                file.read_to_end(&mut bytes)?;
            }
            Model::from_bytes(&bytes)
        };
        read().map_err(|cause| Error::InFile { path: path.into(), cause: Box::new(cause) })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Model, Error> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(Error::NotAModel)?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("cut short"))?;
        let (checksum, body) = rest.split_first_chunk().ok_or_else(|| damaged("cut short"))?;
        match u32::from_le_bytes(*version) {
            VERSION => {}
            0 => return Err(damaged("its format version is 0")),
            later => return Err(Error::TooNew(later)),
        }
        if u64::from_le_bytes(*checksum) != xxh3_64(body) {
            return Err(damaged("its checksum is wrong"));
        }
        let body: Body = postcard::from_bytes(body).map_err(damaged)?;
        let (header, labels): (Header, Vec<Label>) = serde_json::from_str(body.about).map_err(damaged)?;
        let vocabulary = Vocabulary::new(body.words);
        let head = |(label, bytes): (Label, &&[u8])| {
            let Label { role, kind, calibration, threshold } = label;
            let kind = Kind::named(&kind).map_err(|_| Error::UnknownKind(kind))?;
            let classifier = (kind.load)(bytes, vocabulary.columns()).map_err(damaged)?;
            Ok(Head { role, kind, classifier, calibration, threshold })
        };
        let heads: Vec<Head> =
            labels.into_iter().zip(&body.classifiers).map(head).collect::<Result<_, Error>>()?;
        let first =
            heads.first().filter(|head| head.role == Role::Any).ok_or_else(|| damaged("no classifier"))?;
        if heads.iter().any(|head| !first.kind.shape.serves(head.kind.shape)) {
            return Err(damaged("its classifiers read different inputs"));
        }
        Ok(Model { header, vocabulary, heads })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let label = |head: &Head| Label {
            role: head.role.clone(),
            kind: head.kind.name.into(),
            calibration: head.calibration,
            threshold: head.threshold,
        };
        let labels: Vec<_> = self.heads.iter().map(label).collect();
        let about = serde_json::to_string(&(&self.header, labels)).expect("every key is a string");
        let classifiers: Vec<_> = self.heads.iter().map(|head| head.classifier.to_bytes()).collect();
        let body = Body {
            about: &about,
            words: self.vocabulary.words().to_vec(),
            classifiers: classifiers.iter().map(Vec::as_slice).collect(),
        };
        let body = postcard::to_stdvec(&body).expect("every list has a known length");
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat()
    }
}
