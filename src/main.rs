//! The `exhibit` command. Its two front ends, `cli` and `mcp`, parse, call the libraries and render.

mod cli;
mod failure;
mod mcp;
mod views;

fn main() -> std::process::ExitCode {
    cli::main()
}
