//! A machine that has only the files that a test gives it.

use crate::system::machine::Machine;
use std::fs;
use tempfile::TempDir;

pub struct Files(TempDir);

impl Files {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.machine().path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn machine(&self) -> Machine {
        Machine::at(self.0.path())
    }
}
