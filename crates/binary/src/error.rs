//! Why a file can't be read as machine code.

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum Error {
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("the file is truncated or damaged: {0}")]
    Damaged(String),
}

impl Error {
    pub(crate) fn damaged(cause: impl ToString) -> Error {
        Error::Damaged(cause.to_string())
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Error {
        Error::damaged(error)
    }
}
