#[derive(clap::Args)]
pub struct Args {}
pub async fn run(_: Args, _: &super::Context) -> super::Outcome {
    Err(super::Exit::Usage.because("not built yet"))
}
