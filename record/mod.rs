// SPDX-License-Identifier: GPL-2.0

//! What an event is: the declaration of each kind, and the record that every kind is stored as.

pub(crate) mod awaited;
pub(crate) mod cause;
mod declare;
pub(crate) mod event;
pub(crate) mod field;
pub(crate) mod kind;
pub(crate) mod marker;
pub(crate) mod private_names;
pub(crate) mod schema;
pub(crate) mod text;
