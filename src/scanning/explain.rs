//! `weakspot explain`.

use anyhow::{Result, ensure};
use weakspot_ir::Rule;

use super::names;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// A rule's name, or a CWE such as CWE-121; without one, all rules are listed
    rule: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let Some(typed) = args.rule else {
        return output::print(|out| {
            weakspot_report::list_rules(&weakspot_engine::rules(), output::palette(), out)
        });
    };
    let rules = match typed.to_ascii_uppercase().trim_start_matches("CWE-").parse() {
        Ok(cwe) => reporting(cwe)?,
        Err(_) => vec![names::rule(&typed)?],
    };
    output::print(|out| {
        rules.iter().enumerate().try_for_each(|(index, rule)| {
            out.write_all(if index > 0 { b"\n" } else { b"" })?;
            weakspot_report::explain_rule(rule, output::palette(), out)
        })
    })
}

fn reporting(cwe: u16) -> Result<Vec<&'static Rule>> {
    let mut rules = weakspot_engine::rules();
    rules.retain(|rule| rule.cwes.contains(&cwe));
    ensure!(!rules.is_empty(), "no rule reports CWE-{cwe}; `weakspot explain` lists the rules");
    Ok(rules)
}
