pub async fn run(_: &super::Flags) -> super::Outcome {
    Err(super::Exit::Usage.because("not built yet"))
}
