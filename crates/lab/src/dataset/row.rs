//! One labelled function.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use weakspot_features::{Function, Subject};
use weakspot_source::lexer;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Only `code` and `facts` reach a model: the other fields are often filled for flawed rows alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Row {
    pub id: String,
    /// Source text, or a binary function's listing.
    pub code: String,
    /// Whether it is flawed.
    #[serde(serialize_with = "as_number")]
    pub label: bool,
    /// Names such as `CWE-120`.
    pub cwe: Vec<String>,
    pub cve: Option<String>,
    pub project: Option<String>,
    /// Shared by a flawed function and its fix.
    pub pair: Option<String>,
    /// Shared by near copies.
    pub family: Option<String>,
    pub subject: Subject,
    /// Named counts that were worked out beforehand.
    #[serde(serialize_with = "as_map", skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<(String, u32)>,
    /// The columns that weakspot has no use for, kept for when the row is written again.
    #[serde(flatten)]
    pub other: BTreeMap<String, serde_json::Value>,
}

impl Row {
    pub fn function(&self) -> Function<'_> {
        Function { code: &self.code, facts: &self.facts }
    }

    /// The same for two rows that differ only in layout and comments.
    pub fn fingerprint(&self) -> u64 {
        if self.subject == Subject::Binary {
            let facts = self.facts.iter();
            return facts.fold(xxh3_64(self.code.as_bytes()), |hash, (name, count)| {
                xxh3_64_with_seed(name.as_bytes(), hash ^ u64::from(*count))
            });
        }
        let mut bare = String::with_capacity(self.code.len());
        bare.extend(lexer::tokens(&self.code).map(|token| token.text));
        xxh3_64(bare.as_bytes())
    }
}

fn as_number<S: Serializer>(label: &bool, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u8(u8::from(*label))
}

fn as_map<S: Serializer>(facts: &[(String, u32)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(facts.iter().map(|(name, count)| (name, count)))
}
