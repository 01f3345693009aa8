//! How much more memory this process can have.

use super::importer::Error;
use rustix::process::{Resource, getrlimit};
use std::fs;
use std::path::Path;

/// How much text is read between two looks at the memory. A small file costs none.
const INTERVAL: usize = 2 << 20;

/// Stops a read while there is still the memory to say why.
#[derive(Default)]
pub(super) struct Watch {
    unchecked: usize,
}

impl Watch {
    /// `read` more bytes have come, and `held` are now in memory. Making anything of those takes as much again.
    pub fn check(&mut self, read: usize, held: usize) -> Result<(), Error> {
        self.unchecked += read;
        if self.unchecked >= INTERVAL {
            self.unchecked = 0;
            let room = room();
            if room < (held + 2 * INTERVAL) as u64 {
                return Err(Error::TooLargeForMemory { available: room + held as u64 });
            }
        }
        Ok(())
    }
}

/// In bytes: the least that the machine, the cgroups and the resource limits leave. `u64::MAX` if none says.
pub fn room() -> u64 {
    let (machine, own) = (read("/proc/meminfo"), read("/proc/self/status"));
    let kibibytes = |text, key| value(text, key).map(|size| size * 1024);
    let available =
        kibibytes(&machine, "MemAvailable:").map(|size| size + kibibytes(&machine, "SwapFree:").unwrap_or(0));
    let under = |limit, used| Some(getrlimit(limit).current?.saturating_sub(kibibytes(&own, used).unwrap_or(0)));
    let cgroups = room_in_cgroups("/sys/fs/cgroup".as_ref(), &read("/proc/self/cgroup"));
    let limits = [available, under(Resource::As, "VmSize:"), under(Resource::Data, "VmData:"), cgroups];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// `memberships` is the text of /proc/self/cgroup. Each cgroup up to the root may have a limit.
fn room_in_cgroups(root: &Path, memberships: &str) -> Option<u64> {
    let room_in = |membership: &str| {
        let (controllers, path) = membership.split_once(':')?.1.split_once(":/")?;
        let (limit, usage, cache) = match controllers {
            "" => ("memory.max", "memory.current", ["active_file", "inactive_file"]),
            "memory" => {
                ("memory.limit_in_bytes", "memory.usage_in_bytes", ["total_active_file", "total_inactive_file"])
            }
            _ => return None,
        };
        let rooms = Path::new(path).ancestors().filter_map(|cgroup| {
            let file = |name| read(root.join(controllers).join(cgroup).join(name));
            let number = |name| file(name).trim().parse::<u64>().ok();
            let (limit, usage, statistics) = (number(limit)?, number(usage)?, file("memory.stat"));
            let reclaimable = cache.iter().filter_map(|key| value(&statistics, key)).sum();
            Some(limit.saturating_sub(usage.saturating_sub(reclaimable)))
        });
        rooms.min()
    };
    memberships.lines().filter_map(room_in).min()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// The number on the line that begins with `key`.
fn value(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key)?.split_ascii_whitespace().next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_counts_and_its_page_cache_does_not() {
        let root = tempfile::tempdir().unwrap();
        for (cgroup, limit) in [("a", "1000"), ("a/b", "max"), ("a/b/c", "5000")] {
            let cgroup = root.path().join(cgroup);
            fs::create_dir(&cgroup).unwrap();
            fs::write(cgroup.join("memory.max"), limit).unwrap();
            fs::write(cgroup.join("memory.current"), "700\n").unwrap();
            fs::write(cgroup.join("memory.stat"), "anon 400\ninactive_file 200\nactive_file 100\n").unwrap();
        }
        assert_eq!(room_in_cgroups(root.path(), "1:cpu:/a\n0::/a/b/c\n"), Some(600));
        assert_eq!(room_in_cgroups(root.path(), "0::/other\n"), None);
    }
}
