use weakspot_ir::{Confidence, Rule, Severity};
use weakspot_values::library::Broken;

use super::{Event, secrets};
use crate::machine::{LibraryCall, Machine, Mark, State, Topic};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "weak-crypto",
    summary: "A broken cipher is keyed, or a broken hash protects a secret",
    description: "DES, triple DES, RC2, RC4 or Blowfish is set up, a password or a key is hashed with MD4, MD5 or \
        SHA-1, or an RSA or DH modulus of under 2,048 bits is generated. MD5 or SHA-1 over other data, as in a \
        checksum, is left alone.",
    limits: "Only the functions of known libraries count. An algorithm that is chosen by a name or a number at run \
        time isn't seen, nor is a weak mode of a sound cipher.",
    advice: "use AES-GCM or ChaCha20-Poly1305, and for passwords PBKDF2, scrypt or Argon2",
    cwes: &[327, 326, 328],
    severity: Severity::Medium,
};

const SMALLEST_MODULUS: i128 = 2048;

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Done { call, result, .. } = event else { return };
    let behaviour = call.behaviour;
    match behaviour.broken {
        Some(Broken::Cipher) if behaviour.arity == 0 => {
            machine.remember(state, Topic::BrokenCipher, result.sum)
        }
        Some(Broken::Hash) if behaviour.arity == 0 => machine.remember(state, Topic::BrokenHash, result.sum),
        None if behaviour.algorithm.is_none() && behaviour.digests.is_none() => {}
        _ => {
            check_cipher(machine, state, call);
            check_hash(machine, state, call);
        }
    }
    if let Some(bits) = behaviour.modulus_bits.and_then(|bits| call.term(bits).sum.as_constant())
        && (1..SMALLEST_MODULUS).contains(&bits)
    {
        machine.report(state, Claim::new(&RULE, Confidence::High), |_| {
            Report::new(326, format!("`{}` is asked for a modulus of {bits} bits", call.name), "too short")
                .advice(format!("use at least {SMALLEST_MODULUS} bits, or an elliptic curve"))
        });
    }
}

/// Where the algorithm that the call is given, or that its context holds, was chosen.
fn choice(machine: &Machine, state: &State, call: &LibraryCall, topic: Topic) -> Option<Mark> {
    let holder = call.behaviour.algorithm.map_or(call.arguments[0], |algorithm| call.term(algorithm));
    machine.recall(state, topic, |subject| *subject == holder.sum)
}

fn check_cipher(machine: &mut Machine, state: &State, call: &LibraryCall) {
    let chosen = choice(machine, state, call, Topic::BrokenCipher);
    let is_broken = call.behaviour.broken == Some(Broken::Cipher);
    // Setting the key up and using it are one fault.
    if chosen.is_some() || is_broken && machine.recall(state, Topic::BrokenCipher, |_| true).is_none() {
        machine.remember(state, Topic::BrokenCipher, call.arguments[0].sum);
        machine.report(state, Claim::new(&RULE, Confidence::High), |_| {
            let report = Report::new(
                327,
                format!("`{}` uses a broken cipher", call.name),
                "it can be broken in practice",
            );
            chosen.into_iter().fold(report, Report::caused_by)
        });
    }
}

fn check_hash(machine: &mut Machine, state: &State, call: &LibraryCall) {
    let chosen = choice(machine, state, call, Topic::BrokenHash);
    match call.behaviour.digests {
        _ if chosen.is_none() && call.behaviour.broken != Some(Broken::Hash) => {}
        None => machine.remember(state, Topic::BrokenHash, call.arguments[0].sum),
        Some(data) if secrets::is_secret(machine, state, &call.given(data.index())) => {
            machine.report(state, Claim::new(&RULE, Confidence::Medium), |machine| {
                let secret = machine.quote_base(call.operand(data), "a secret");
                let message = format!("`{}` hashes {secret} with a broken hash", call.name);
                chosen
                    .into_iter()
                    .fold(Report::new(328, message, "guesses can be tried by the billion"), Report::caused_by)
            });
        }
        Some(_) => {}
    }
}
