//! The blur.
