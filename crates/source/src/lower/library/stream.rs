//! Arduino's `Stream` and its kin, and the standard streams. All reading goes through `Stream`'s methods.

use super::TEXT;
use super::text::is_text;
use crate::lower::Lowerer;
use crate::lower::access::{Term, Value};
use crate::lower::types::{Shape, Ty, integer};
use crate::token::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Arduino,
    /// A web server's current request.
    Request,
    StandardInput,
    StandardOutput,
}

pub fn of_class(name: &str) -> Option<Stream> {
    let is_network = ["WiFi", "Ethernet", "Network", "GSM", "TinyGsm"].iter().any(|it| name.starts_with(it));
    let is_port = name.ends_with("Serial")
        || (is_network && ["Client", "ClientSecure", "UDP"].iter().any(|end| name.ends_with(end)));
    Some(match name {
        "Stream" | "Client" | "UDP" | "TwoWire" | "File" | "Uart" => Stream::Arduino,
        _ if is_port => Stream::Arduino,
        "WebServer" | "ESP8266WebServer" | "AsyncWebServerRequest" => Stream::Request,
        "istream" | "ifstream" | "fstream" | "iostream" => Stream::StandardInput,
        "ostream" | "ofstream" | "ostringstream" => Stream::StandardOutput,
        _ => return None,
    })
}

pub fn of_object(name: &str) -> Option<Stream> {
    Some(match name.trim_end_matches(|it: char| it.is_ascii_digit()) {
        "Serial" | "SerialUSB" | "SerialBT" | "Wire" | "Udp" | "LoRa" | "EEPROM" => Stream::Arduino,
        "cin" => Stream::StandardInput,
        "cout" | "cerr" | "clog" => Stream::StandardOutput,
        _ => return None,
    })
}

/// Only a stream has a method of this name, whatever its class is called.
pub fn is_own_method(name: &str) -> bool {
    matches!(name, "readStringUntil" | "readBytesUntil" | "parsePacket" | "parseInt")
}

impl<'a> Lowerer<'a> {
    pub(super) fn stream_method(
        &mut self,
        stream: Term<'a>,
        kind: Stream,
        name: &str,
        arguments: &[Term<'a>],
        span: Span,
    ) -> Option<Term<'a>> {
        let is_standard = kind == Stream::StandardInput;
        let (method, returns) = match (name, arguments) {
            ("arg" | "header" | "uri" | "url" | "pathArg", _) if kind == Stream::Request => {
                return Some(self.read_text(stream, span));
            }
            _ if kind == Stream::Request => return None,
            ("operator>>", &[target]) if is_standard => return Some(self.extract(stream, target, span)),
            ("getline" | "get", &[buffer, size, ..]) if is_standard => {
                let arguments = [self.read(buffer), self.read(size), self.address_value(stream)];
                self.call_library("fgets", &arguments, span);
                return Some(stream);
            }
            ("read", [_, _]) if is_standard => {
                self.opaque_method("Stream::readBytes", stream, arguments, self.size_type(), span);
                return Some(stream);
            }
            ("read" | "get" | "peek", []) => ("Stream::read", self.int()),
            ("read", [_, _]) => ("Stream::readBytes", self.int()),
            ("readBytes", [_, _]) => ("Stream::readBytes", self.size_type()),
            ("readBytesUntil", [_, _, _]) => ("Stream::readBytesUntil", self.size_type()),
            ("readString" | "readStringUntil", _) => return Some(self.read_text(stream, span)),
            ("parseInt", _) => ("Stream::parseInt", integer(self.file.target.long_bits, true)),
            // The sender decides how much there is to read.
            ("available" | "parsePacket", []) => ("Stream::parseInt", integer(16, false)),
            // The address in an EEPROM.
            ("read", [_]) => {
                return Some(self.opaque_method("Stream::read", stream, &[], integer(8, false), span));
            }

            ("printf", [_, ..]) => return Some(self.output("Stream::printf", stream, arguments, span)),
            ("write", [_, _]) => return Some(self.output("Stream::writeBytes", stream, arguments, span)),
            ("print" | "println" | "write", _) => {
                return Some(self.output("Stream::print", stream, arguments, span));
            }
            ("operator<<", _) => {
                self.output("Stream::print", stream, arguments, span);
                return Some(stream);
            }
            _ => return None,
        };
        let arguments = if method == "Stream::parseInt" { &[] } else { arguments };
        let result = self.opaque_method(method, stream, arguments, returns, span);
        let result = self.read(result);
        Some(self.promote(result, span).at(span))
    }

    pub(super) fn read_text(&mut self, stream: Term<'a>, span: Span) -> Term<'a> {
        self.opaque_method("Stream::readString", stream, &[], TEXT, span)
    }

    /// A call that only reads its arguments.
    fn output(&mut self, method: &str, stream: Term<'a>, arguments: &[Term<'a>], span: Span) -> Term<'a> {
        let mut read_only = |&argument: &Term<'a>| {
            let mut value =
                if argument.ty.is_object() { self.address_value(argument) } else { self.read(argument) };
            value.ty = value.ty.pointee().map_or(value.ty, |to| self.pointer_to(Ty { constant: true, ..to }));
            value.at(argument.span)
        };
        let arguments: Vec<_> = arguments.iter().map(&mut read_only).collect();
        self.opaque_method(method, stream, &arguments, Ty::UNKNOWN, span)
    }

    /// `stream >> target`.
    pub(super) fn extract(&mut self, stream: Term<'a>, target: Term<'a>, span: Span) -> Term<'a> {
        if target.ty.is_integer() {
            let number = self.opaque_method("Stream::parseInt", stream, &[], target.ty.unqualified(), span);
            self.assign(target, number, span);
        } else if is_text(target.ty) || matches!(target.ty.shape, Shape::Array(..) | Shape::Pointer(_)) {
            let text = self.read_text(stream, span);
            let sides =
                [Value { ty: self.pointer_to(self.char()), ..self.read(target) }, self.characters(text)];
            self.call_library("strcpy", &sides, span);
        } else {
            self.forget(target);
        }
        stream
    }
}
