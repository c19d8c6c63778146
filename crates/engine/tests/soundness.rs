//! Flow's verdicts on generated functions, against what sanitisers see when those functions run.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;
use weakspot_source::{Headers, Options, lower};
use weakspot_values::Library;

const HEADERS: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n";

/// Runs each function in a process of its own, on every pair of telling inputs, and prints whether it survived.
const HARNESS: &str = r#"
#include <limits.h>
#include <sys/wait.h>
static const int edges[] = { INT_MIN, -65536, -257, -256, -129, -128, 127, 128, 255, 256, 257, 65535, 65536, INT_MAX };
static int value(int at) { return at < 14 ? edges[at] : at - 14 - 9; }
static int inputs[2], taken;
ssize_t next_input(int from, void *to, size_t size) { memcpy(to, &inputs[taken++ % 2], size); return size; }
int main(void) {
    for (size_t at = 0; at < sizeof functions / sizeof *functions; at++) {
        int status;
        if (fork() == 0) {
            for (int pair = 0; pair < 64 * 64; pair++) {
                inputs[0] = value(pair / 64), inputs[1] = value(pair % 64), taken = 0;
                functions[at]();
            }
            _exit(0);
        }
        wait(&status);
        write(1, status == 0 ? "+" : "-", 1);
    }
}
"#;

struct Generator {
    random: Rng,
    size: i32,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn near_size(&mut self) -> i32 {
        self.size + self.random.i32(-2..=1)
    }

    fn integer_type(&mut self) -> &'static str {
        self.pick(&["int", "unsigned", "unsigned", "unsigned char", "signed char", "short", "size_t", "long"])
    }

    fn value(&mut self, input: &str) -> String {
        match self.random.u8(..9) {
            0 => format!("{input} % {}", self.near_size()),
            1 => format!("{input} & {}", self.near_size()),
            2 => format!("({}){input} >> {}", self.integer_type(), self.random.u8(1..6)),
            3 => format!("({}){input} / {}", self.integer_type(), self.random.u8(2..20)),
            4 => format!("{input} {} {}", self.pick(&["+", "-", "*"]), self.random.u8(1..4)),
            5 => format!("{input} < {0} ? {input} : {0}", self.near_size()),
            _ => input.to_owned(),
        }
    }

    /// Some are right, and some are wrong in the ways that people get them wrong.
    fn check(&mut self) -> String {
        let (above, limit) = (self.pick(&[">", ">="]), self.near_size());
        let test = match self.random.u8(..8) {
            0 => format!("i {above} {limit}"),
            1 => format!("i + n {above} {limit}"),
            2 => format!("n {above} {limit} - i"),
            3 => format!("({})i {above} {limit}", self.integer_type()),
            4 => format!("n < 0 || n {above} {limit} || i > n"),
            5 => format!("i < 0 || i {above} {limit} || n < 0 || n > {limit} - i"),
            6 => format!("n < 0 || n {above} {limit}"),
            _ => format!("i < 0 || i {above} {limit}"),
        };
        format!("if ({test}) {}", self.pick(&["return 0;", "return 0;", "i = n = 0;"]))
    }

    fn function(&mut self, number: usize) -> String {
        self.size = self.random.i32(4..=32);
        let (size, mut text) = (self.size, format!("int f{number}(void) {{\nint a, b;\n"));
        text += "if (read(0, &a, sizeof a) != sizeof a || read(0, &b, sizeof b) != sizeof b) return 0;\n";
        writeln!(text, "char buffer[{size}] = {{ 0 }};").unwrap();
        for (name, input) in [("i", "a"), ("n", "b")] {
            writeln!(text, "{} {name} = {};", self.integer_type(), self.value(input)).unwrap();
        }
        for _ in 0..self.random.u8(1..=2) {
            writeln!(text, "{}", self.check()).unwrap();
        }
        text += self.pick(&[
            "buffer[i] = 1;",
            "buffer[i + 1] = 1;",
            "buffer[i + n] = 1;",
            "a = buffer[n - i];",
            "memset(buffer, 1, n);",
            "memset(buffer + i, 1, n);",
            "for (long k = 0; k < n; k++) buffer[k] = 1;",
            "for (long k = i; k <= n; k++) buffer[k] = 1;",
            "while (n > 0) buffer[--n] = 1;",
        ]);
        text + "\nreturn a;\n}\n"
    }
}

/// Whether flow calls every risky operation of each function safe.
fn called_safe(program: &str) -> Vec<bool> {
    let unit = lower("a.c", program, &Headers::default(), &Options::default()).unwrap().unit;
    let analysis = weakspot_flow::analyse(vec![unit], Library::builtin());
    let is_safe = |tally: &weakspot_flow::Tally| {
        !tally.dropped_paths
            && tally.counts().any(|(kind, ..)| kind != "division")
            && tally.counts().all(|it| it.1 == "safe")
    };
    analysis.tallies[0].iter().map(is_safe).collect()
}

fn stays_in_bounds(program: &str, functions: usize) -> Vec<bool> {
    let folder = tempfile::tempdir().unwrap();
    let names: String = (0..functions).map(|number| format!("f{number},")).collect();
    let text = format!("{program}\nint (*functions[])(void) = {{ {names} }};\n{HARNESS}");
    std::fs::write(folder.path().join("a.c"), text).unwrap();
    let flags = "-w -fwrapv -fsanitize=address,bounds -fno-sanitize-recover=all -Dread=next_input a.c -o run";
    assert!(Command::new("cc").args(flags.split(' ')).current_dir(&folder).status().unwrap().success());
    let run = Command::new(folder.path().join("run")).env("ASAN_OPTIONS", "symbolize=0").output().unwrap();
    run.stdout.iter().map(|&mark| mark == b'+').collect()
}

/// `WEAKSPOT_FUZZ_ROUNDS` makes it run longer.
#[test]
#[ignore = "needs the compiler's sanitisers"]
fn what_flow_calls_safe_stays_in_bounds() {
    let count = std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let mut generator = Generator { random: Rng::with_seed(1), size: 0 };
    let functions: Vec<String> = (0..count).map(|number| generator.function(number)).collect();
    let program = format!("{HEADERS}{}", functions.concat());
    let (safe, sound) = (called_safe(&program), stays_in_bounds(&program, count));
    assert_eq!((safe.len(), sound.len()), (count, count));
    let wrong: Vec<&str> =
        (0..count).filter(|&at| safe[at] && !sound[at]).map(|at| &*functions[at]).collect();
    assert!(wrong.is_empty(), "{} are called safe and overrun:\n{}", wrong.len(), wrong.concat());

    let share = |verdicts: &[bool]| verdicts.iter().filter(|&&it| it).count() as f64 / count as f64;
    let (safe, sound) = (share(&safe), share(&sound));
    assert!(safe > 0.15 && sound < 0.85, "too easy to pass: {safe} are called safe, and {sound} are");
}
