#[derive(clap::Args)]
pub struct Args {}
pub async fn approve(_: Args, _: &super::Context) -> super::Outcome {
    Err(super::Exit::Usage.because("not built yet"))
}
pub async fn deny(args: Args, cx: &super::Context) -> super::Outcome {
    approve(args, cx).await
}
