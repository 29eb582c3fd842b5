use std::process::ExitCode;

use clap::Parser;
use creel::cli::Cli;

/// The panel draws on the main thread, so two workers are enough to keep reading the gateways.
#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    Cli::parse().run().await
}
