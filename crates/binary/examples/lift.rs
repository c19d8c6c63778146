//! Shows what is made of an ELF file: `lift functions|listing|ir FILE [FUNCTION]`.

use weakspot_binary::Program;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [what, path, only @ ..] = &arguments[..] else {
        return Err("usage: lift functions|listing|ir FILE [FUNCTION]".into());
    };
    let program = Program::from_elf(&std::fs::read(path)?)?;
    let is_wanted = |name: &str| only.is_empty() || only.iter().any(|it| it == name);
    if what == "ir" {
        let mut unit = program.lift(path.as_str().into());
        unit.functions.retain(|it| is_wanted(&it.name));
        print!("{unit}");
        return Ok(());
    }
    for function in program.functions().iter().filter(|it| is_wanted(&it.name)) {
        println!("{:x} {} {}", function.address, function.size, function.name);
        for instruction in if what == "listing" { program.instructions(function) } else { Vec::new() } {
            println!("  {:x}  {}", instruction.address, instruction.text);
        }
    }
    Ok(())
}
