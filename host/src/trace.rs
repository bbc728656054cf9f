//! Shows each public call by name to a profiler. `#[named_calls]` puts a [`Call`] at the top of each.

/// An NVTX range and a `tracing` span, for as long as it lives.
pub(crate) struct Call {
    #[cfg(feature = "tracing")]
    _span: tracing::span::EnteredSpan,
}

impl Call {
    #[cfg_attr(not(feature = "nvtx"), expect(unused_variables))]
    pub(crate) fn enter(name: &str, #[cfg(feature = "tracing")] span: tracing::Span) -> Self {
        #[cfg(feature = "nvtx")]
        nvtx::range_push!("{name}");
        Self {
            #[cfg(feature = "tracing")]
            _span: span.entered(),
        }
    }
}

#[cfg(feature = "nvtx")]
impl Drop for Call {
    fn drop(&mut self) {
        nvtx::range_pop!();
    }
}

/// A span's name must be a constant, so each call makes its own.
macro_rules! call {
    ($name:literal $(, $field:ident = $value:expr)?) => {
        $crate::trace::Call::enter(
            $name,
            #[cfg(feature = "tracing")]
            tracing::debug_span!(target: "warpcraft", $name $(, $field = $value)?),
        )
    };
}

pub(crate) use call;
