//! The saved boots.

mod boots;
mod directory;
mod room;
mod save;

pub use boots::History;
pub use directory::{Boot, DIRECTORY, Directory};
pub use save::{save, save_shutdown};
