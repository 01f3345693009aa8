//! What a change to a boot or a shutdown would gain.

mod change;
mod changes;
mod predictor;

pub use change::Change;
pub use changes::Changes;
pub use predictor::{Bound, Error, Limit, Prediction, Predictor, is_quick};
