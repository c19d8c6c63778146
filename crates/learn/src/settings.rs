//! A kind's parameters, and the values that the user chose for them.

use std::{collections::BTreeMap, fmt::Debug, ops::RangeBounds, str::FromStr};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub default: &'static str,
    pub help: &'static str,
}

/// Every kind has this parameter; one that lists it has a default of its own.
pub const BALANCE: Parameter = Parameter {
    name: "balance",
    default: "0.5",
    help: "how far classes are evened out, from 0 (not) to 1 (fully)",
};

/// A value for each parameter.
#[derive(Clone, Debug)]
pub struct Settings {
    parameters: Vec<Parameter>,
    given: BTreeMap<String, String>,
}

impl Settings {
    /// Refuses a name that is not among `parameters`.
    pub fn new(parameters: Vec<Parameter>, mut given: BTreeMap<String, String>) -> Result<Self> {
        if let Some(name) = given.keys().find(|name| parameters.iter().all(|known| known.name != *name)) {
            let known: String = parameters
                .iter()
                .map(|Parameter { name, default, help }| format!("\n  {name}={default}: {help}"))
                .collect();
            return Err(Error::Setting(format!("this model has no parameter `{name}`; it has:{known}")));
        }
        for &(name, value) in given.get("preset").map_or(Ok(&[][..]), |name| crate::network::preset(name))? {
            given.entry(name.into()).or_insert(value.into());
        }
        Ok(Self { parameters, given })
    }

    /// The user's own value, if there is one.
    pub fn given(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(String::as_str)
    }

    /// Every parameter with its value, given or default.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.parameters.iter().map(|known| (known.name, self.given(known.name).unwrap_or(known.default)))
    }

    pub fn get<T: FromStr>(&self, name: &str) -> Result<T> {
        let (_, text) = self
            .all()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| Error::Setting(format!("this model has no parameter `{name}`")))?;
        text.parse().map_err(|_| Error::Setting(format!("`{text}` is not a value for parameter `{name}`")))
    }

    pub fn within<T: FromStr + PartialOrd>(
        &self,
        name: &str,
        range: impl RangeBounds<T> + Debug,
    ) -> Result<T> {
        let value = self.get(name)?;
        if !range.contains(&value) {
            return Err(Error::Setting(format!("parameter `{name}` must be in {range:?}")));
        }
        Ok(value)
    }
}
