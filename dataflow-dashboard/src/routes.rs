//! What the dashboard answers. Every route is a `GET`, and none changes anything.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderName, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response, Sse};
use axum::routing::get;
use dataflow_runtime::wiring::MetricsScope;

use super::{Feed, Hosts};

macro_rules! assets {
    ($($media_type:literal: $($file:literal),+;)+) => {
        &[$($((concat!("/", $file), $media_type, include_str!(concat!("assets/", $file)))),+),+]
    };
}

/// The path, media type and text of each file of the page.
const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/html; charset=utf-8": "index.html";
    "text/css; charset=utf-8": "style.css", "graph.css", "tables.css";
    "image/svg+xml": "icon.svg";
    "text/javascript; charset=utf-8": "main.js", "answers.js", "chart.js", "connection.js", "dom.js",
        "format.js", "frame.js", "geometry.js", "graph.js", "header.js", "inputs.js", "layout.js",
        "nodes.js", "outline.js", "phrases.js", "relay.js", "steps.js", "tables.js", "theme.js", "timeline.js",
        "waiting.js";
};

/// The page runs no script but its own and fetches nothing from elsewhere, whatever text it shows.
const HEADERS: [(HeaderName, &str); 3] = [
    (CONTENT_SECURITY_POLICY, "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (CACHE_CONTROL, "no-store"),
];

pub(super) fn router(feed: Feed, hosts: Hosts) -> Router {
    let mut router = Router::new()
        .route("/events", get(events))
        .route("/metrics", get(prometheus))
        .route("/metrics.json", get(|feed| json(feed, MetricsScope::Process)))
        .route("/cluster.json", get(|feed| json(feed, MetricsScope::Cluster)));
    for &(path, media_type, text) in ASSETS {
        let path = path.trim_end_matches("index.html");
        router = router.route(path, get(async move || ([(CONTENT_TYPE, media_type)], text)));
    }
    router.layer(middleware::from_fn_with_state(hosts, guard)).with_state(feed)
}

async fn guard(State(hosts): State<Hosts>, request: Request, next: Next) -> Response {
    let host = request.headers().get(HOST).and_then(|host| host.to_str().ok());
    if !hosts.allow(host.unwrap_or_default()) {
        let refusal = "this dashboard is on loopback, and answers only to `Host: localhost`\n";
        return (StatusCode::FORBIDDEN, HEADERS, refusal).into_response();
    }
    (HEADERS, next.run(request).await).into_response()
}

async fn events(State(feed): State<Feed>) -> impl IntoResponse {
    Sse::new(feed.events().await)
}

/// Each process answers for itself, so that a sum over all of them counts nothing twice.
async fn prometheus(State(feed): State<Feed>) -> impl IntoResponse {
    let text = feed.metrics(MetricsScope::Process).to_prometheus();
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}

async fn json(State(feed): State<Feed>, scope: MetricsScope) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], feed.metrics(scope).to_json())
}
