//! Explains what `boottrace.ko` recorded.
//!
//! The layers are listed in order, and each uses only those before it. Text becomes a [`trace::Trace`], by way of
//! [`import`] or [`system`]. That becomes a [`timeline::Timeline`], from which [`analysis`] draws typed results.
//! [`render`] puts those into words and [`advice`] says what to change, as [`cli`] asks.

pub mod trace;

pub mod import;

pub mod system;

pub mod timeline;

pub mod analysis;

pub mod render;

pub mod advice;

pub mod cli;
