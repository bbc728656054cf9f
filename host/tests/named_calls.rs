//! The names that profilers see.

use std::sync::Mutex;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use warpcraft::{Result, expr::*, prelude::*, table};

/// The name of each span, and a bracket for each exit.
static SEEN: Mutex<Vec<&str>> = Mutex::new(Vec::new());

struct Names;

impl Subscriber for Names {
    fn enabled(&self, span: &Metadata<'_>) -> bool {
        span.target() == "warpcraft"
    }
    fn new_span(&self, span: &Attributes<'_>) -> Id {
        SEEN.lock().unwrap().push(span.metadata().name());
        Id::from_u64(1)
    }
    fn exit(&self, _: &Id) {
        SEEN.lock().unwrap().push(")");
    }
    fn enter(&self, _: &Id) {}
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
}

#[test]
fn calls_are_spans_and_views_are_not() -> Result<()> {
    let mut x = DeviceVec::from_slice(&Device::best()?, &[3u32, 1, 2])?;
    tracing::subscriber::with_default(Names, || {
        x.slice_mut(1..)?.sort()?;
        (x.lazy() + 1).sum()?;
        table::argsort_lex(&x)?;
        x.sum()
    })?;
    assert_eq!(
        SEEN.lock().unwrap().join(" "),
        "sort ) reduce synchronize ) ) argsort_lex ) sum reduce synchronize ) ) )"
    );
    Ok(())
}
