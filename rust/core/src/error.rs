//! The one error type of the crate.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The input or a parameter cannot be used. The text is written for the end user.
    #[error("{0}")]
    Invalid(String),
    /// The caller asked the work to stop.
    #[error("interrupted")]
    Interrupted,
    /// The system refused memory. See [`crate::memory`].
    #[error("cutwise ran out of memory; try fewer rows or columns at a time, or fewer threads")]
    OutOfMemory,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn in_column(self, name: &str) -> Self {
        match self {
            Self::Invalid(cause) => Self::Invalid(format!("Column '{name}': {cause}")),
            other => other,
        }
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
