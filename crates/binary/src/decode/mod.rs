//! Bytes to steps. Only this module knows of SLEIGH.

mod idiom;
mod machine;
mod step;
mod tidy;
mod translate;
mod wide;

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

pub(crate) use idiom::{Callee, Idiom};
pub(crate) use machine::{Machine, Setting};
pub(crate) use step::{Cell, Part, Step, Storage, Value};

use crate::image::Image;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Decoded {
    /// With the delay slot, if it has one.
    pub length: u8,
    /// The specification gave its meaning.
    pub understood: bool,
    /// It only fills space.
    pub padding: bool,
    pub steps: Box<[Step]>,
    /// How it changes the decoding of instructions at other addresses, as Thumb's `it` does.
    pub settings: Box<[(u64, Setting)]>,
}

/// Decodes an image, and shares the work among instructions with the same bytes.
pub(crate) struct Decoder<'a> {
    pub image: &'a Image,
    pub machine: &'static Machine,
    /// By the first byte.
    seen: Vec<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    /// A bit for each length.
    lengths: u16,
    /// With the address where it was met, until it is known to mean the same anywhere.
    instructions: FxHashMap<u128, (Arc<Decoded>, Option<u64>)>,
}

/// What depends on its own address, even on its page alone, differs at this distance.
const TELLING_DISTANCE: u64 = 8192;
const LONGEST_SHARED: usize = 14;

impl<'a> Decoder<'a> {
    pub fn new(image: &'a Image) -> Self {
        Decoder { image, machine: image.cpu.machine(), seen: (0..256).map(|_| Mutex::default()).collect() }
    }

    /// `address` has the mode in its lowest bit.
    pub fn decode(&self, address: u64, settings: &[Setting]) -> Option<Arc<Decoded>> {
        let (image, cpu) = (self.image, self.image.cpu);
        if !cpu.is_aligned(address) {
            return None;
        }
        if let Some((length, idiom)) = (cpu.idiom)(image, address) {
            let steps = idiom.steps(self.machine, cpu).into();
            let padding = matches!(idiom, Idiom::Trap);
            return Some(Arc::new(Decoded {
                length,
                understood: true,
                padding,
                steps,
                settings: Box::default(),
            }));
        }
        let bytes = image.bytes(cpu.plain(address));
        let afresh = || self.machine.decode(address, bytes, settings).map(Arc::new);
        if !settings.is_empty() {
            return afresh();
        }
        let shard = &self.seen[usize::from(*bytes.first()?)];
        let key = |length: usize| {
            let mut key = [0; 16];
            key[..length].copy_from_slice(&bytes[..length]);
            (key[14], key[15]) = (length as u8, cpu.mode_of(address) as u8);
            u128::from_le_bytes(key)
        };
        let earlier = {
            let seen = shard.lock().ok()?;
            let mut lengths =
                (1..=LONGEST_SHARED.min(bytes.len())).filter(|length| seen.lengths >> length & 1 == 1);
            lengths.find_map(|length| seen.instructions.get(&key(length))).cloned()
        };
        let (decoded, met_at) = match earlier {
            Some((decoded, met_at)) if met_at.is_none_or(|it| it == address) => return Some(decoded),
            Some((decoded, met_at)) => match afresh()? {
                again if again != decoded => return Some(again),
                _ => (decoded, met_at.filter(|it| it.abs_diff(address) < TELLING_DISTANCE)),
            },
            None => (afresh()?, Some(address)),
        };
        let length = usize::from(decoded.length);
        if length <= LONGEST_SHARED {
            let mut seen = shard.lock().ok()?;
            seen.lengths |= 1 << length;
            seen.instructions.insert(key(length), (decoded.clone(), met_at));
        }
        Some(decoded)
    }
}

/// The settings that the instructions decoded so far have made for others.
#[derive(Clone, Default)]
pub(crate) struct Pending(FxHashMap<u64, Vec<Setting>>);

impl Pending {
    pub fn at(&self, address: u64) -> &[Setting] {
        self.0.get(&address).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, settings: &[(u64, Setting)]) {
        for &(address, setting) in settings {
            let pending = self.0.entry(address).or_default();
            pending.retain(|it| it.0 != setting.0);
            pending.push(setting);
        }
    }
}
