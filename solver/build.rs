//! Turns the built-in facts into JSON, which is read in a third of the time. Every run reads them.

use std::path::Path;
use std::{env, fs};

const FACTS: &str = "src/facts/facts.toml";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={FACTS}");
    let facts: serde_json::Value = toml::from_str(&fs::read_to_string(FACTS)?)?;
    let path = Path::new(&env::var("OUT_DIR")?).join("facts.json");
    Ok(fs::write(path, facts.to_string())?)
}
