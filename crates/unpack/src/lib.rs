//! Finds and opens the containers in a firmware image: file systems, archives and compressed streams, nested or
//! behind a vendor's header. Everything happens in memory, and nothing is written.

mod budget;
mod codec;
mod entropy;
mod fields;
mod formats;
mod hex;
mod walk;

pub use budget::{Limits, Refusal};

/// Something found in an image.
///
/// A `path` is relative, has no `.` or `..`, and goes through containers as if they were folders. A container
/// that starts part of the way into its file adds a step such as `squashfs@0x1c0000`. The path is empty for
/// the image itself, and for what it holds when it is only compressed.
#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    /// Bytes that are no container, or mostly something else. A stretch between containers is `data@0x40`.
    File { path: &'a str, bytes: &'a [u8] },
    /// A run of memory from an Intel HEX file.
    Flat { path: &'a str, base: u64, bytes: &'a [u8] },
    /// Something whose contents were not all delivered.
    Unopened { path: &'a str, why: &'a Unopened },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unopened {
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("it appears to be encrypted")]
    Encrypted,
    #[error("damaged {format}: {cause}")]
    Damaged { format: &'static str, cause: String },
}

/// How much of a file [`is_container`] needs to see.
pub const HEAD_BYTES: usize = 1024;

/// Whether a file that starts with `head` is a container, supported or not.
pub fn is_container(head: &[u8]) -> bool {
    hex::is_hex(head) || formats::starts_container(head)
}

/// Calls `visit` for everything in `image`, in an order that depends on the image alone.
///
/// An image with no container in it is visited as one file. What was visited before a refusal is sound.
pub fn unpack(image: &[u8], limits: &Limits, visit: &mut dyn FnMut(Entry)) -> Result<(), Refusal> {
    walk::Walker::new(budget::Budget::new(*limits, image.len()), visit).file("", image, 0)
}
