//! What a function means for security, as opposed to what it does to memory.

use serde::Deserialize;

/// Who supplies untrusted data, from the most trusted to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sender {
    /// A file in `/proc` or `/sys`, which keeps to a format that isn't in sight.
    #[serde(skip)]
    Kernel,
    /// Whoever runs the program, or the hardware.
    Operator,
    /// The environment or stored settings. CGI's variables are the network's.
    Environment,
    /// A file, a pipe or a serial line.
    #[default]
    Stream,
    Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileUse {
    /// Opens it, as the second argument's mode or flags say.
    Open,
    /// Creates it, or changes its size, its owner or its rights.
    Change,
    /// Looks whether it is there, and what it is.
    Probe,
    /// Approves it: the user has the second argument's rights to it, or it is no link.
    Permit,
    /// Makes up a name for a temporary file, without creating one.
    Invent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Audience {
    /// A log or the console.
    Log,
    /// A log, if it is given `stderr`.
    Stream,
    /// A connection without encryption.
    Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Broken {
    Cipher,
    Hash,
}

/// How a result must be tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Testing {
    /// Going on after a failure is unsafe.
    Required,
    /// The same, and only 1 is success: 0 is a refusal, and a negative result an error.
    ThreeWay,
}
