//! The files of the saved boots, which are named `SEQUENCE-BOOTID.PART`.
//!
//! All but the traces say what they have to in their names, since a full disk still has room for a name.

use crate::system::error::{Error, Failure, Result};
use crate::system::files::{RUNTIME, SAVED_BOOTS};
use crate::system::live;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub const DIRECTORY: &str = SAVED_BOOTS;
/// Boots are numbered this far apart, so that one that is recovered late can go between two.
const STEP: u64 = 2;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Part {
    Trace,
    /// What came after the trace, as the module gave it. The next full save folds it in.
    Shutdown,
    /// The directory that init makes as soon as it can. Only this has no sequence in its name.
    Began,
    /// What that becomes, if the boot left nothing else.
    Unsaved,
    Failed(Failure),
}

impl Part {
    fn extension(self) -> String {
        match self {
            Self::Trace => "trace".into(),
            Self::Shutdown => "shutdown".into(),
            Self::Began => "began".into(),
            Self::Unsaved => "unsaved".into(),
            Self::Failed(Failure(errno)) => format!("failed-{errno}"),
        }
    }

    fn named(extension: &str) -> Option<Self> {
        let errno = extension.strip_prefix("failed-").and_then(|errno| errno.parse().ok());
        let mut parts = [Self::Trace, Self::Shutdown, Self::Began, Self::Unsaved].into_iter();
        parts.find(|part| part.extension() == extension).or(errno.map(|errno| Self::Failed(Failure(errno))))
    }
}

pub(super) struct File {
    pub part: Part,
    pub path: PathBuf,
    pub metadata: fs::Metadata,
}

pub struct Boot {
    sequence: u64,
    pub id: String,
    pub(super) files: Vec<File>,
}

impl Boot {
    pub(super) fn file(&self, part: Part) -> Option<&File> {
        self.files.iter().find(|file| file.part == part)
    }

    pub fn trace(&self) -> Option<&Path> {
        self.file(Part::Trace).map(|file| &*file.path)
    }

    /// That of its latest save, if that failed.
    pub fn failure(&self) -> Option<Failure> {
        self.files.iter().find_map(|file| if let Part::Failed(failure) = file.part { Some(failure) } else { None })
    }

    /// When it first left anything.
    pub fn first_sign(&self) -> Option<SystemTime> {
        self.files.iter().filter_map(|file| file.metadata.modified().ok()).min()
    }

    pub(super) fn name(&self, part: Part) -> String {
        format!("{:08}-{}.{}", self.sequence, self.id, part.extension())
    }

    /// The bytes that removing it would free.
    pub(super) fn size(&self) -> u64 {
        self.files.iter().map(|file| file.metadata.blocks() * 512).sum()
    }

    /// Removes those of its files whose part is `chosen`.
    pub(super) fn remove(&mut self, chosen: impl Fn(Part) -> bool) -> Result<()> {
        for File { path, metadata, .. } in self.files.iter().filter(|file| chosen(file.part)) {
            match if metadata.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) } {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(Error::Io(error).at(path)),
                _ => {}
            }
        }
        self.files.retain(|file| !chosen(file.part));
        Ok(())
    }

    /// Takes note of a file that has just been written.
    pub(super) fn add(&mut self, part: Part, path: PathBuf) -> Result<()> {
        self.files.retain(|file| file.path != path);
        self.files.push(File { part, metadata: path.metadata()?, path });
        Ok(())
    }
}

pub struct Directory {
    pub path: PathBuf,
    /// Oldest first.
    pub boots: Vec<Boot>,
    /// The running boot, which is among them. `None` for a directory that was copied from another machine.
    pub current: Option<String>,
}

impl Directory {
    /// `copy`, or else this machine's.
    pub fn open(copy: Option<&Path>) -> Result<Self> {
        let Some(path) = copy else {
            return Self::of_machine("/".as_ref());
        };
        let files = files_in(path).map_err(|error| Error::of_private_file(error).at(path))?;
        Ok(Self::of(path.to_owned(), files, None))
    }

    /// That of the machine whose files are under `root`.
    pub fn of_machine(root: &Path) -> Result<Self> {
        let [path, runtime] = [DIRECTORY, RUNTIME].map(|path| root.join(path.trim_start_matches('/')));
        let any_in = |path: &Path| match files_in(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Vec::new()),
            found => found.map_err(|error| Error::of_private_file(error).at(path)),
        };
        let mut files = any_in(&path)?;
        // Those were numbered without the disk, which may not have been mounted.
        files.extend(any_in(&runtime)?.into_iter().map(|(_, id, file)| (None, id, file)));
        Ok(Self::of(path, files, Some(live::boot_id(root)?)))
    }

    fn of(path: PathBuf, mut files: Vec<Named>, current: Option<String>) -> Self {
        // A save numbers the signs that it finds, so those without a number are the latest.
        // The clock may have gone back since they were made, but the running boot is the last of all.
        files.sort_by_cached_key(|(sequence, id, file)| {
            let began = sequence.is_none().then(|| (Some(id) == current.as_ref(), file.metadata.modified().ok()));
            (began, *sequence, id.clone())
        });
        let mut directory = Self { path, boots: Vec::new(), current };
        for (sequence, id, file) in files {
            let index = match (directory.position(&id), sequence) {
                (Some(index), None) => index,
                (None, None) => directory.place(&id, directory.running().unwrap_or(directory.boots.len())),
                (_, Some(sequence)) => {
                    if directory.boots.last().is_none_or(|last| (last.sequence, &last.id) != (sequence, &id)) {
                        directory.boots.push(Boot { sequence, id, files: Vec::new() });
                    }
                    directory.boots.len() - 1
                }
            };
            directory.boots[index].files.push(file);
        }
        if let Some(current) = directory.current.clone() {
            directory.place(&current, directory.boots.len());
        }
        directory
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        self.boots.iter().position(|boot| boot.id == id)
    }

    /// The index of `-b offset`: 0 is the latest boot, -1 the one before, and 1 the first.
    pub fn index(&self, offset: isize) -> Option<usize> {
        let count = self.boots.len();
        let index = if offset > 0 {
            Some(offset as usize - 1)
        } else {
            count.checked_add_signed(offset).and_then(|after| after.checked_sub(1))
        };
        index.filter(|&index| index < count)
    }

    /// The running boot's index.
    pub fn running(&self) -> Option<usize> {
        self.position(self.current.as_ref()?)
    }

    /// Adds a boot at `index`, unless it is there already. Returns where it is.
    pub(super) fn place(&mut self, id: &str, index: usize) -> usize {
        self.position(id).unwrap_or_else(|| {
            let next = self.boots.get(index).map(|next| next.sequence.saturating_sub(1));
            let sequence = next.unwrap_or(self.boots.last().map_or(0, |last| last.sequence) + STEP);
            self.boots.insert(index, Boot { sequence, id: id.to_owned(), files: Vec::new() });
            index
        })
    }
}

/// A file, with its boot's sequence and id.
type Named = (Option<u64>, String, File);

fn files_in(path: &Path) -> io::Result<Vec<Named>> {
    let parse = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let (stem, extension) = name.to_str()?.split_once('.')?;
        let part = Part::named(extension)?;
        let (sequence, id) = match part {
            Part::Began => (None, stem),
            _ => stem
                .split_once('-')
                .filter(|split| split.0.len() == 8)
                .and_then(|(sequence, id)| Some((Some(sequence.parse().ok()?), id)))?,
        };
        let file = File { part, path: entry.path(), metadata: entry.metadata().ok()? };
        id.chars().all(|c| c.is_ascii_hexdigit()).then(|| (sequence, id.to_owned(), file))
    };
    Ok(fs::read_dir(path)?.filter_map(|entry| parse(entry.ok()?)).collect())
}
