//! A disk that keeps only what was synced. Of the rest, any sectors may have arrived, in any order.

pub const SUFFIXES: [&str; 3] = ["", "-wal", "-journal"];
pub const MAIN: usize = 0;
pub const WAL: usize = 1;
const SECTOR: usize = 512;

#[derive(Clone)]
pub enum Operation {
    Write(usize, Vec<u8>),
    Truncate(usize),
    Delete,
    Sync,
}

pub enum Event {
    /// Something done to the file with that index in `SUFFIXES`.
    File(usize, Operation),
    /// The folder was synced, so its deletions hold.
    FolderSynced,
    Acknowledged(crate::Promises),
}

#[derive(Default)]
struct File {
    durable: Vec<u8>,
    pending: Vec<Operation>,
}

impl Operation {
    fn apply_to(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(offset, data) => {
                bytes.resize(bytes.len().max(offset + data.len()), 0);
                bytes[*offset..][..data.len()].copy_from_slice(data);
            }
            Self::Truncate(length) => bytes.resize(*length, 0),
            Self::Delete => bytes.clear(),
            Self::Sync => {}
        }
    }

    /// A write as one write for each sector that it touches.
    fn torn(&self) -> Vec<Self> {
        let Self::Write(offset, data) = self else {
            return vec![self.clone()];
        };
        let end = offset + data.len();
        let piece = |sector: usize| {
            let (from, to) = (
                (sector * SECTOR).max(*offset),
                ((sector + 1) * SECTOR).min(end),
            );
            Self::Write(from, data[from - offset..to - offset].to_vec())
        };
        (offset / SECTOR..end.div_ceil(SECTOR)).map(piece).collect()
    }
}

impl File {
    fn settle(&mut self, count: usize) {
        self.pending
            .drain(..count)
            .for_each(|operation| operation.apply_to(&mut self.durable));
    }

    fn after_crash(&self, rng: &mut fastrand::Rng) -> Vec<u8> {
        let mut arrived = self.pending.clone();
        if rng.bool() {
            arrived = arrived.iter().flat_map(Operation::torn).collect();
        }
        match rng.u8(..4) {
            0 => arrived.truncate(rng.usize(..=arrived.len())),
            1 => rng.shuffle(&mut arrived),
            _ => {}
        }
        let share = [0.0, 0.5, 0.9, 0.99, 1.0][rng.usize(..5)];
        arrived.retain(|_| rng.f64() < share);
        let mut bytes = self.durable.clone();
        arrived
            .iter()
            .for_each(|operation| operation.apply_to(&mut bytes));
        bytes
    }
}

pub struct Disk([File; 3]);

impl Disk {
    pub fn holding(main_file: &[u8]) -> Self {
        let mut files = <[File; 3]>::default();
        files[MAIN].durable = main_file.to_vec();
        Self(files)
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::File(file, Operation::Sync) => self.0[*file].settle(self.0[*file].pending.len()),
            Event::File(file, operation) => self.0[*file].pending.push(operation.clone()),
            Event::FolderSynced => {
                for file in &mut self.0 {
                    let last = file
                        .pending
                        .iter()
                        .rposition(|operation| matches!(operation, Operation::Delete));
                    file.settle(last.map_or(0, |position| position + 1));
                }
            }
            Event::Acknowledged(_) => {}
        }
    }

    pub fn after_crash(&self, rng: &mut fastrand::Rng) -> [Vec<u8>; 3] {
        self.0.each_ref().map(|file| file.after_crash(rng))
    }
}
