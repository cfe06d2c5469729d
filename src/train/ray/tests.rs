use super::{Cluster, Replica, Shard};
use crate::engines::aggregate::draws;
use crate::text::corpus::block::Block;
use crate::text::vocab::spill::PARTS;
use crate::{Device, Loss, Trainer};

#[test]
fn a_replica_on_cuda_and_one_on_a_cpu_learn_one_model() {
    // A line has nine words of one topic, such as a0 to a5.
    let word = |at: u64| format!("{}{}", ["a", "b", "c", "d"][at as usize / 9 % 4], draws::bits(1, at) % 6);
    let lines = || (0..1500).map(|line| (0..9).map(move |at| word(9 * line + at)));
    let trainer = Trainer::new().dim(24).loss(Loss::Both).sample(0.0).epochs(1);
    let shards = [Device::Cuda(0), Device::Cpu].map(|device| {
        let mut shard = Shard::new(trainer.clone().device(device), None).unwrap();
        shard.read_blocks(&mut Block::of_sentences(lines())).unwrap();
        shard
    });
    let sum = |part| shards[0].sum(&slices(&shards.each_ref().map(|shard| shard.counts(part).unwrap())));
    let sums: Vec<_> = (0..PARTS).map(|part| sum(part).unwrap()).collect();
    let cluster = |worker| Cluster { worker, workers: 2, tokens: 27_000, merges: 1 };
    let replica = |(worker, shard)| Replica::new(shard, &slices(&sums), cluster(worker)).unwrap();
    let mut replicas: Vec<_> = shards.into_iter().enumerate().map(replica).collect();

    let status = replicas[0].status();
    assert_eq!(status["report"]["device"], "cuda");
    for _ in 0..status["rounds"].as_u64().unwrap() {
        let sent: Vec<_> = replicas.iter_mut().map(|replica| replica.train().unwrap().0).collect();
        let merged = [0, 1].map(|owner| replicas[owner].merge(&[&sent[0][owner], &sent[1][owner]]).unwrap());
        replicas.iter_mut().for_each(|replica| replica.apply(&slices(&merged)).unwrap());
    }
    assert!(replicas[0].state() == replicas[1].state());
    let model = replicas.remove(0).finish().unwrap();
    for topic in ['a', 'b', 'c', 'd'] {
        let hits = model.similar(format!("{topic}0").as_str(), 5).unwrap();
        assert!(hits.len() == 5 && hits.iter().all(|hit| hit.word.starts_with(topic)), "{hits:?}");
    }
}

fn slices(messages: &[Vec<u8>]) -> Vec<&[u8]> {
    messages.iter().map(Vec::as_slice).collect()
}
