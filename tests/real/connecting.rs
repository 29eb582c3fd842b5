//! Pairing, passwords and TLS, which only the real gateway has.

use std::process::Command;

use serde_json::json;

use crate::support::{Creel, Lab};

const PASSWORD: &str = "correct horse, café";

/// The request id in the approving command.
fn request_in(text: &str) -> &str {
    let (_, rest) = text.split_once("openclaw devices approve ").expect("the approving command");
    rest.split_whitespace().next().unwrap()
}

/// One test, because each gateway takes a while to start.
#[test]
fn a_gateway_with_tls_a_password_and_pairing() {
    let lab = Lab::start(&json!({"gateway": {
        "auth": {"mode": "password", "token": null, "password": PASSWORD},
        "tls": {"enabled": true},
        "nodes": {"pairing": {"autoApproveLocal": false}},
    }}));
    let approve = |text: &str| lab.run(&["openclaw", "devices", "approve", request_in(text)]);
    let port = lab.settings()["port"].take();
    let url = format!("wss://127.0.0.1:{port}");
    let certificate = lab.dir().join(".openclaw/gateway/tls/gateway-cert.pem");
    let openssl =
        Command::new("openssl").args(["x509", "-noout", "-fingerprint", "-sha256", "-in"]).arg(certificate).output();
    let pin = String::from_utf8(openssl.expect("openssl runs").stdout).unwrap();

    let creel = Creel::without_gateway();
    let remote = |settings| {
        let config = json!({"gateway": {"mode": "remote", "port": port, "remote": settings}});
        creel.write(".openclaw/openclaw.json", config.to_string());
    };
    let tree = |flags: &[&str], code, says: &[&str]| {
        let output = creel.run(&[flags, &["tree"]].concat());
        assert!(output.code == code && says.iter().all(|text| output.stderr.contains(text)), "{says:?}: {output:#?}");
        output.stderr
    };
    let refused = |says: &[&str]| tree(&[], 3, says);
    let connects = |flags: &[&str]| tree(flags, 0, &[]);

    remote(json!({"url": url, "password": PASSWORD}));
    refused(&["is not trusted", "tlsFingerprint"]);
    remote(json!({"url": url, "password": PASSWORD, "tlsFingerprint": "ab".repeat(32)}));
    refused(&["is not the pinned one"]);
    remote(json!({"url": url.replace("wss", "ws"), "password": PASSWORD}));
    refused(&["needs wss://"]);
    remote(json!({"url": url, "password": "wrong", "tlsFingerprint": pin}));
    refused(&["rejected the password from gateway.remote.password"]);

    // The panel waits for the approval and goes on by itself.
    remote(json!({"url": url, "password": PASSWORD, "tlsFingerprint": pin}));
    let mut panel = creel.panel(&["--read-only"]);
    approve(&panel.wait_for("openclaw devices approve").screen());
    panel.wait_for("live");

    // More scopes take another approval.
    approve(&refused(&["more scopes", "--read-only"]));
    connects(&[]);

    // From now on the device token is enough, and a password in --token-file serves too.
    remote(json!({"url": url, "tlsFingerprint": pin}));
    connects(&[]);
    creel.write("password", PASSWORD);
    connects(&["--token-file", "password"]);

    // On the gateway's own host, the certificate is pinned from its file.
    let local = creel.clone().env("OPENCLAW_STATE_DIR", lab.dir().join(".openclaw"));
    let doctor = local.run(&["doctor"]);
    assert!(doctor.code == 0 && doctor.stdout.contains("ok    ready"), "{doctor:#?}");
}
