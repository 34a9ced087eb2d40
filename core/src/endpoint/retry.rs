//! Sends one request, retrying as the official SDKs do.

use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::{HeaderMap, Uri};

use super::{Endpoint, Service};
use crate::privacy::excerpt;
use crate::support::{Error, ErrorKind, Result, Watch, http, random_bits};

const RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// An HTTP response whose status is not 2xx.
pub struct ErrorResponse {
    pub status: u16,
    message: String,
    service: &'static Service,
}

impl ErrorResponse {
    /// Whether the server refused what it was sent, and might take something else.
    pub fn is_about_input(&self) -> bool {
        matches!(self.status, 400 | 413 | 422)
    }
}

impl From<ErrorResponse> for Error {
    fn from(response: ErrorResponse) -> Self {
        let ErrorResponse {
            status,
            message,
            service,
        } = &response;
        let Service {
            name,
            prefix,
            model_source,
        } = service;
        let advice = match status {
            401 | 403 => "; check the key".to_owned(),
            404 => format!("; check {prefix}.url and {model_source}"),
            _ => String::new(),
        };
        let kind = if response.is_about_input() {
            ErrorKind::InvalidInput
        } else {
            ErrorKind::Model
        };
        Self::new(
            kind,
            format!("{name} answered {status} ({message}){advice}"),
        )
    }
}

impl Endpoint {
    /// Posts the request, and retries transient failures until `deadline`. The inner error is the
    /// server's last error response.
    pub fn post(
        &self,
        request: &Value,
        deadline: Instant,
        watch: &Watch,
    ) -> Result<Result<Value, ErrorResponse>> {
        let Service { name, prefix, .. } = self.service;
        let mut attempt = 0;
        loop {
            watch.check()?;
            let (outcome, pause) = match self.send(request, deadline) {
                Ok((200..300, _, body)) => {
                    return serde_json::from_str(&body).map(Ok).map_err(|_| {
                        Error::model(format!("{name} sent no JSON; check {prefix}.url"))
                    });
                }
                Ok((status, headers, body)) => (
                    Ok(Err(self.error_response(status, &body))),
                    pause_after(status, &headers, &body, attempt),
                ),
                Err(ureq::Error::Timeout(_)) if Instant::now() >= deadline => {
                    return Err(self.service.too_slow());
                }
                Err(error) => (
                    Err(Error::model(format!(
                        "cannot reach {name} at {}: {error}; check {prefix}.url",
                        self.url
                    ))),
                    Some(backoff(attempt)),
                ),
            };
            match pause.filter(|pause| {
                attempt < RETRIES && *pause < deadline.saturating_duration_since(Instant::now())
            }) {
                Some(pause) => std::thread::sleep(pause),
                None => return outcome,
            }
            attempt += 1;
        }
    }

    fn send(
        &self,
        request: &Value,
        deadline: Instant,
    ) -> Result<(u16, HeaderMap, String), ureq::Error> {
        // A redirect could carry the text to another host.
        let mut config = http::config()
            .max_redirects(0)
            .timeout_global(Some(deadline.saturating_duration_since(Instant::now())));
        if self
            .url
            .parse::<Uri>()
            .is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
        {
            config = config.proxy(None);
        }
        let post = config
            .build()
            .new_agent()
            .post(&self.url)
            .content_type("application/json");
        let (head, mut body) = self
            .headers
            .iter()
            .fold(post, |post, (name, value)| post.header(name, value))
            .send(request.to_string())?
            .into_parts();
        Ok((head.status.as_u16(), head.headers, body.read_to_string()?))
    }

    fn error_response(&self, status: u16, body: &str) -> ErrorResponse {
        let error = serde_json::from_str::<Value>(body).unwrap_or_default()["error"].take();
        let message = error["message"].as_str().or(error.as_str()).unwrap_or(body);
        let message = self.key.iter().fold(message.to_owned(), |message, key| {
            message.replace(key, "[the key]")
        });
        ErrorResponse {
            status,
            message: excerpt(&message),
            service: self.service,
        }
    }
}

/// How long to wait before retrying, or `None` if a retry would not help.
fn pause_after(status: u16, headers: &HeaderMap, body: &str, attempt: u32) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let is_out_of_quota = ["insufficient_quota", "enforced_spend_limit_reached"]
        .iter()
        .any(|code| body.contains(code));
    let is_transient = header("x-should-retry").map_or(
        matches!(status, 408 | 409 | 429 | 500..) && !is_out_of_quota,
        |advice| advice == "true",
    );
    let seconds = || {
        let until = |date| {
            jiff::fmt::rfc2822::DateTimeParser::new()
                .parse_timestamp(date)
                .ok()
        };
        let after = header("retry-after")?;
        after.parse().ok().or_else(|| {
            Some((until(after)?.as_second() - jiff::Timestamp::now().as_second()).max(0) as f64)
        })
    };
    let asked = header("retry-after-ms")
        .and_then(|millis| millis.parse::<f64>().ok())
        .map(|millis| millis / 1e3)
        .or_else(seconds);
    is_transient.then(|| {
        asked
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .unwrap_or_else(|| backoff(attempt))
    })
}

/// Exponential backoff, shortened by up to 25% of random jitter.
fn backoff(attempt: u32) -> Duration {
    let jitter = random_bits().map_or(0.0, |bits| f64::from(bits as u8) / 1024.0);
    (FIRST_PAUSE * (1 << attempt)).mul_f64(1.0 - jitter)
}
