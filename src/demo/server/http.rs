//! `GET /readyz` and `POST /tools/invoke`.

use std::collections::HashMap;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;

use super::Stream;
use crate::demo::Shared;
use crate::demo::methods::tools::{self, Failure};

const MAX_REQUEST: usize = 2 << 20;

pub struct Request {
    path: String,
    headers: HashMap<String, String>,
    body: Vec<u8>,
}

impl Request {
    pub async fn read(stream: &mut impl Stream) -> anyhow::Result<Self> {
        let mut bytes = Vec::with_capacity(4096);
        loop {
            ensure!(stream.read_buf(&mut bytes).await? > 0 && bytes.len() < MAX_REQUEST, "no whole request");
            if let Some(request) = Self::parse(&bytes)? {
                return Ok(request);
            }
        }
    }

    fn parse(bytes: &[u8]) -> anyhow::Result<Option<Self>> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(body_at) = head.parse(bytes)? else { return Ok(None) };
        let headers = head.headers.iter().map(|h| (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into()));
        let path = head.path.context("no path")?.into();
        let request = Self { path, headers: headers.collect(), body: bytes[body_at..].into() };
        let length: usize = request.header("content-length").unwrap_or("0").parse()?;
        Ok((request.body.len() >= length).then_some(request))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

pub async fn answer(mut stream: impl Stream, request: &Request, shared: &Shared) -> anyhow::Result<()> {
    shared.world().count_request(&request.path);
    let (status, body) = match request.path.as_str() {
        "/readyz" => ("200 OK", json!({"ready": true, "failing": [], "uptimeMs": shared.world().uptime()})),
        "/tools/invoke" if request.header("authorization") != Some(&format!("Bearer {}", shared.token)) => {
            ("401 Unauthorized", json!({"error": {"message": "Unauthorized", "type": "unauthorized"}}))
        }
        "/tools/invoke" => invoke(&request.body, shared).await?,
        _ => ("404 Not Found", json!({})),
    };
    let body = body.to_string();
    let head = format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").as_bytes()).await?;
    Ok(stream.shutdown().await?)
}

async fn invoke(body: &[u8], shared: &Shared) -> anyhow::Result<(&'static str, Value)> {
    let outcome = match serde_json::from_slice(body) {
        Ok(invocation) => {
            let (finished, outcome) = oneshot::channel();
            tools::run(&mut shared.world(), invocation, move |_, outcome| drop(finished.send(outcome)));
            outcome.await?
        }
        Err(error) => Err(Failure::Invalid(error.to_string())),
    };
    let (status, kind, message) = match outcome {
        Ok(result) => return Ok(("200 OK", json!({"ok": true, "result": result}))),
        Err(Failure::Invalid(message)) => ("400 Bad Request", "invalid_request", message),
        Err(Failure::NotFound(message)) => ("404 Not Found", "not_found", message),
        Err(Failure::Failed(message)) => ("500 Internal Server Error", "tool_error", message),
    };
    Ok((status, json!({"ok": false, "error": {"type": kind, "message": message}})))
}
