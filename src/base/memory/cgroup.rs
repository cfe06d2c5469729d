//! The memory that Linux's control groups leave to this process. Docker, systemd and Slurm set their limits there.

use std::fs::read_to_string;
use std::path::Path;

/// The least that any group has left, from the process's own up to the root. Without groups it is `None`.
pub(super) fn free_memory() -> Option<u64> {
    free_under(Path::new("/sys/fs/cgroup"), &read_to_string("/proc/self/cgroup").ok()?)
}

/// `memberships` has a line `number:controllers:path` for each hierarchy. That of version 2 names no controllers.
fn free_under(root: &Path, memberships: &str) -> Option<u64> {
    let free_in_hierarchy = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (root, limit_file, usage_key) = match controllers {
            "" => (root.into(), "memory.max", "anon "),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join("memory"), "memory.limit_in_bytes", "total_rss ")
            }
            _ => return None,
        };
        let groups = Path::new(path.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| free_in_group(&root.join(group), limit_file, usage_key)).min()
    };
    memberships.lines().filter_map(free_in_hierarchy).min()
}

/// Cached files do not count as used, since the kernel drops them to make room.
fn free_in_group(group: &Path, limit_file: &str, usage_key: &str) -> Option<u64> {
    let limit: u64 = read_to_string(group.join(limit_file)).ok()?.trim().parse().ok()?;
    let usage = read_to_string(group.join("memory.stat")).unwrap_or_default();
    let used = usage.lines().find_map(|line| line.strip_prefix(usage_key)?.parse().ok());
    Some(limit.saturating_sub(used.unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_counts_though_it_is_on_a_parent() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("jobs/memory.max", "1000\n"),
            ("jobs/memory.stat", "anon_thp 5\nanon 300\nfile 600\n"),
            ("jobs/7/memory.max", "900\n"),
            ("jobs/7/step/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "500\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss 100\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(free_under(root.path(), "0::/jobs/7/step\n"), Some(700));
        // A container of version 1 sees its own group as the root, under a path that is the host's.
        assert_eq!(free_under(root.path(), "5:cpu:/jobs\n4:memory:/docker/abc\n0::/\n"), Some(400));
        assert_eq!(free_under(root.path(), "0::/elsewhere\n"), None);
    }
}
