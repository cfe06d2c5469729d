//! Streams chunks through three steps that overlap.

/// While `work` runs on one chunk, the next is read and the last is written, so three are in memory at most. They are
/// written in order, on the calling thread.
pub(crate) fn run<Chunk: Send + Sync, Done: Send, Fault: Send>(
    mut read: impl FnMut() -> Result<Option<Chunk>, Fault> + Send,
    work: impl Fn(&Chunk) -> Result<Done, Fault> + Sync,
    mut write: impl FnMut(Chunk, Done) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut current = read()?;
    let mut last = None;
    while let Some(chunk) = current {
        let mut next = Ok(None);
        let mut done = None;
        super::threads::scope(|scope| {
            scope.spawn(|_| next = read());
            scope.spawn(|_| done = Some(work(&chunk)));
            last.take().map_or(Ok(()), |(chunk, done)| write(chunk, done))
        })?;
        last = done.transpose()?.map(|done| (chunk, done));
        current = next?;
    }
    last.map_or(Ok(()), |(chunk, done)| write(chunk, done))
}
