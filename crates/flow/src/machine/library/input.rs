//! Untrusted data that library functions yield, and who supplies it.

use weakspot_values::library::{Family, Sender};
use weakspot_values::{Linear, Sym};

use super::LibraryCall;
use crate::machine::{Machine, Mark, State, Storage, Topic, What};

/// How the names start of the variables that a web server fills from a request.
const CGI_VARIABLES: [&[u8]; 5] = [b"HTTP_", b"QUERY_STRING", b"PATH_INFO", b"REQUEST_", b"CONTENT_"];

impl Machine<'_> {
    /// Notes that the call yields untrusted data.
    pub(super) fn receive(&mut self, state: &State, call: &LibraryCall) -> Mark {
        let first = call.arguments.first().map(|first| first.sum).unwrap_or_default();
        let is_remote = match call.behaviour.sender {
            Sender::Environment => self.literal_at(state, &first).is_some_and(|name| {
                CGI_VARIABLES.iter().any(|start| name.starts_with(start)) && name != b"HTTP_PROXY"
            }),
            _ => first.as_symbol().and_then(|it| self.object(it)).is_some_and(|handle| {
                handle.storage == Storage::Resource(Family::Descriptor)
                    && (handle.name.ends_with("socket") || handle.name.ends_with("accept"))
            }),
        };
        let origin = self.input(state, call.name);
        let is_handle = |handle: &Linear| call.arguments.iter().any(|argument| argument.sum == *handle);
        let sender = match self.recall(state, Topic::Kernel, is_handle) {
            Some(_) => Sender::Kernel,
            None if is_remote => Sender::Network,
            None => call.behaviour.sender,
        };
        self.senders.push((origin, sender));
        origin
    }

    /// Remembers a handle whose data comes from the kernel, and not from another party.
    pub(super) fn note_opened(&mut self, state: &State, call: &LibraryCall, handle: Sym) {
        let path =
            call.behaviour.paths.first().and_then(|&path| self.literal_at(state, &call.term(path).sum));
        if path.is_some_and(|path| path.starts_with(b"/proc/") || path.starts_with(b"/sys/")) {
            self.remember(state, Topic::Kernel, handle);
        }
    }

    /// Whether a library function has yielded untrusted data since `mark`, on any path.
    pub fn has_received_since(&self, mark: Mark) -> bool {
        self.senders.last().is_some_and(|entry| entry.0 > mark)
    }

    /// `None` for data that is only assumed to be untrusted.
    pub fn sender(&self, origin: Mark) -> Option<Sender> {
        let place = self.senders.binary_search_by_key(&origin, |entry| entry.0);
        matches!(self.event(origin).what, What::Input(_))
            .then(|| place.map_or(Sender::Operator, |place| self.senders[place].1))
    }
}
