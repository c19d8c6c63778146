//! Runs the built program as a user would.

mod baseline;
mod cases;
mod conditionals;
mod configuration;
mod hostile;
mod images;
mod invariance;
mod known;
mod learned;
mod learning;
mod ranking;
mod readers;
mod reports;
mod since;
mod stored;
mod support;
mod suppressions;
mod walking;
