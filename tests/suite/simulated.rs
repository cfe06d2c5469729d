//! What w2v does with a driver or a card that fails, is old or is slow. Only the simulator can be told to be one,
//! so run these tests under `scripts/simulate.sh`, with `--include-ignored`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use w2v::Embeddings;

use crate::cuda::{TRAIN, assert_knows_the_topics, topics};
use crate::folder::{Folder, assert_says};

/// A job on `large.txt` that takes one CPU thread long enough for `auto` to want a GPU.
const LARGE: &str = "train large.txt --sample 0 --epochs 10 --threads 1";

/// The settings of a card that is worth such a job.
const FAST_CARD: &str = "MULTIPROCESSORS=100";

/// A folder with `topics.txt` and `large.txt`. It fails unless the driver is the simulator.
fn simulated() -> Folder {
    let folder = topics();
    folder.write("large.txt", folder.read("topics.txt").repeat(30));
    folder.write("few.txt", "a b\n".repeat(5));
    assert_says(folder.run("train few.txt --epochs 1 --device cuda", 0).1, &["CUDA simulator"]);
    folder
}

/// The command under `settings` such as `MEMORY=1000 FAIL=cuInit:803`, with the driver's calls logged afresh.
fn command(folder: &Folder, arguments: &str, settings: &str) -> std::process::Command {
    let mut command = folder.process(arguments);
    for (name, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
        command.env(format!("W2V_SIMULATOR_{name}"), value);
    }
    command.env("W2V_SIMULATOR_LOG", folder.write("log", ""));
    command
}

/// Standard error of a run that must exit with `code`.
#[track_caller]
fn run(folder: &Folder, arguments: &str, settings: &str, code: i32) -> String {
    let mut command = assert_cmd::Command::from(command(folder, arguments, settings));
    let outcome = command.write_stdin(folder.read("topics.txt")).assert().code(code);
    String::from_utf8(outcome.get_output().stderr.clone()).unwrap()
}

fn calls(folder: &Folder, function: &str) -> usize {
    folder.read("log").lines().filter(|line| line.split(' ').next() == Some(function)).count()
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn a_job_that_stays_on_the_cpu_never_loads_the_driver() {
    let folder = simulated();
    folder.write("labelled.tsv", "a\ta0 a1\nb\tb0 b1\n".repeat(20));
    for (arguments, device) in [
        (TRAIN, "cpu ("),
        ("train - -o piped.w2v", "the job is too small for a GPU"),
        (&format!("{LARGE} --deterministic"), "--deterministic needs the CPU"),
        (&format!("{LARGE} --device cpu"), "cpu ("),
        ("docs train topics.txt -o documents.w2v", "cpu ("),
        ("classify train labelled.tsv --vectors topics.w2v -o classifier.w2v", "cpu ("),
        ("classify predict classifier.w2v", "predicting on cpu"),
        ("similar topics.w2v a0", ""),
    ] {
        assert_says(run(&folder, arguments, FAST_CARD, 0), &[device]);
        assert_eq!(folder.read("log"), "", "{arguments}");
    }
    let told = run(&folder, "classify predict classifier.w2v --device cuda", "", 0);
    assert!(told.contains("predicting on cuda") && calls(&folder, "loaded") == 1, "{told}");
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn auto_takes_a_gpu_only_if_this_card_is_faster_for_this_job() {
    let folder = simulated();
    // The simulator would need minutes for the job.
    let mut training = command(&folder, LARGE, FAST_CARD).stderr(Stdio::piped()).spawn().unwrap();
    let first_line = BufReader::new(training.stderr.take().unwrap()).lines().next();
    training.kill().and_then(|()| training.wait()).unwrap();
    assert_says(first_line.unwrap().unwrap(), &["cuda (CUDA simulator)"]);

    // The last has room for one block of the ring on each multiprocessor.
    for slow_card in
        ["MULTIPROCESSORS=1", "MULTIPROCESSORS=100 BANDWIDTH=20", "MULTIPROCESSORS=12 SHARED_MEMORY=12000"]
    {
        assert_says(run(&folder, LARGE, slow_card, 0), &["cpu (", "this GPU would not finish sooner"]);
        assert_eq!(calls(&folder, "cuDevicePrimaryCtxRetain"), 0);
    }
    // As much work, on a corpus that fills three blocks.
    let told = run(&folder, "train topics.txt --sample 0 --epochs 300 --threads 1", FAST_CARD, 0);
    assert_says(told, &["too small for a GPU"]);
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn a_broken_driver_is_explained_and_auto_goes_on_without_it() {
    let folder = simulated();
    for (failure, cause) in [
        ("FAIL=cuInit:802", "not ready (CUDA error 802)"),
        ("FAIL=cuInit:803", "does not match its kernel module (CUDA error 803)"),
        ("FAIL=cuInit:804", "forward compatibility"),
        ("FAIL=cuInit:34", "stub"),
        ("FAIL=cuInit:3", "forked"),
        ("FAIL=cuInit:999", "CUDA error 999"),
        ("FAIL=cuInit:4321", "CUDA error 4321"),
        ("FAIL=cuDevicePrimaryCtxRetain:46", "busy or unavailable (CUDA error 46)"),
        ("FAIL=cuModuleLoadDataEx:221", "failed to compile the kernels"),
        ("CUDA_VERSION=11070", "CUDA 11.7, and the kernels need 11.8; install driver 520"),
        ("CAPABILITY=52", "compute capability 5.2, and the kernels need 6.0"),
    ] {
        assert_says(run(&folder, &format!("{TRAIN} --device cuda"), failure, 1), &[cause, "--device cpu"]);
        assert!(!folder.path("topics.w2v").exists());
        if cause.contains("803") || cause.contains("46") {
            let told = run(&folder, LARGE, &format!("{FAST_CARD} {failure}"), 0);
            assert_says(told, &["warning: ", cause, "training on cpu"]);
        }
    }
    let told = run(&folder, LARGE, "FAIL=cuInit:100", 0);
    assert!(told.contains("training on cpu") && !told.contains("GPU"), "{told}");
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn a_driver_s_library_that_does_not_load_is_explained() {
    let folder = simulated();
    let library = folder.write("libcuda.so.1", "cut short");
    let output = folder.process(LARGE).env("LD_LIBRARY_PATH", library.parent().unwrap()).output().unwrap();
    assert!(output.status.success());
    assert_says(String::from_utf8_lossy(&output.stderr), &["driver does not load", "training on cpu"]);
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn auto_goes_on_with_the_cpu_where_memory_is_taken_after_the_check() {
    let folder = simulated();
    // The first launch of the training kernel comes after two that take checksums.
    for failure in ["cuMemAlloc_v2:2:0", "cuMemAlloc_v2:2:17", "cuLaunchKernel:2:2"] {
        let settings = format!("{FAST_CARD} FAIL={failure}");
        assert_says(run(&folder, LARGE, &settings, 0), &["out of memory", "training on cpu"]);
        assert_knows_the_topics(&Embeddings::open(folder.path("large.w2v")).unwrap());
        assert_says(run(&folder, &format!("{TRAIN} --device cuda"), &settings, 1), &["out of memory"]);
    }
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn training_allocates_nothing_once_it_has_begun() {
    let folder = simulated();
    run(&folder, "docs train topics.txt --dim 8 --epochs 1 --checkpoint checkpoint --device cuda", "", 0);
    let log = folder.read("log");
    let (_, training) = log.split_once("cuEventRecord").unwrap();
    assert!(training.contains("cuLaunchKernel") && !training.contains("cuMemAlloc"));
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn a_classifier_starts_again_on_the_cpu_where_a_step_finds_no_memory() {
    let folder = simulated();
    run(&folder, &format!("{TRAIN} --dim 1000"), "", 0);
    folder.write("labelled.tsv", "a\ta0 a1\nb\tb0 b1\n".repeat(10_000));
    let train = "classify train labelled.tsv --vectors topics.w2v -o classifier.w2v --hidden 1000 --epochs 1 --threads 1";
    let told = run(&folder, train, &format!("{FAST_CARD} FAIL=cuLaunchKernel:2"), 0);
    assert_says(told, &["training on cuda", "out of memory", "training on cpu"]);
    assert_eq!(folder.json("classify test classifier.w2v labelled.tsv")["accuracy"], 1.0);
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn the_pool_gives_up_idle_memory_that_an_epoch_s_weights_need() {
    let folder = simulated();
    folder.write("pairs.tsv", "a\ta0 a1\nb\tb0 b1\n");
    // The pool's 16 MiB fit beside the weights and the optimiser's state, but a copy of the weights then does not.
    let train = "match train pairs.tsv -o model --epochs 1 --buckets 1024 --units 4 --dim 4 --device cuda";
    run(&folder, train, &format!("MEMORY={}", (16 << 20) + 76_000), 0);
    let log = folder.read("log");
    assert!(log.find("cuMemFree_v2").unwrap() < log.find("publish").unwrap());
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn a_network_s_steps_neither_allocate_nor_wait() {
    let folder = simulated();
    folder
        .write("pairs.tsv", (0..12).map(|n| format!("a{}\tb{n} c{} a0\n", n % 2, n % 3)).collect::<String>());
    folder.write("distinct.tsv", (0..12).map(|n| format!("a{n}\tb{n} c{}\n", n % 3)).collect::<String>());
    for train in [
        "classify train pairs.tsv --encoder attention --units 4 --heads 1",
        "match train distinct.tsv --tower conv --buckets 16 --units 4 --dim 4 --filters 2",
    ] {
        run(&folder, &format!("{train} -o model --epochs 1 --batch 2 --validation 0 --device cuda"), "", 0);
        // From the first launch, which has made the pool, to the last step's.
        let log = folder.read("log");
        let steps = &log[log.find("cuLaunchKernel").unwrap()..log.find("download").unwrap()];
        assert!(steps.matches("cuLaunchKernel").count() > 100);
        assert!(!["Alloc", "Free", "Synchronize"].iter().any(|call| steps.contains(call)), "{train}");
        assert_eq!(calls(&folder, "update"), 6);
    }
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn an_lstm_takes_both_directions_and_many_words_in_a_launch() {
    let folder = simulated();
    folder.write("long.tsv", format!("a\t{}\nb\tb0 b1\n", "a0 a1 ".repeat(150)));
    run(
        &folder,
        "classify train long.tsv --encoder lstm --dim 4 --units 4 -o model --epochs 1 --validation 0 --device cuda",
        "",
        0,
    );
    assert_eq!(
        [calls(&folder, "update"), calls(&folder, "recur"), calls(&folder, "recur_backward")],
        [1, 2, 2]
    );
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn only_the_kernels_that_a_job_uses_are_compiled() {
    let folder = simulated();
    for job in [
        "train",
        "train --window 6",
        "train --subwords 3-3",
        "train --position-weights --window 2",
        "docs train",
    ] {
        run(&folder, &format!("{job} few.txt -o model --dim 8 --epochs 1 --device cuda"), "", 0);
        // One module trains, and one finds the changed rows.
        assert_eq!(calls(&folder, "compiled"), 2, "{job}");
    }
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn a_network_s_kernels_compile_while_its_examples_are_read() {
    let folder = simulated();
    for job in ["classify", "match"] {
        // Standard input is empty, so the job never gets past reading.
        let output = command(&folder, &format!("{job} train - -o model --device cuda"), "").output().unwrap();
        assert!(!output.status.success() && calls(&folder, "compiled") == 1, "{job}");
    }
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn a_gpu_that_fails_in_a_network_gives_an_error_and_no_result() {
    let folder = simulated();
    folder.write("pairs.tsv", "a\ta0 a1\nb\tb0 b1\n".repeat(3));
    for (job, uses) in [
        ("classify train pairs.tsv --epochs 1", "classify predict model"),
        ("match train pairs.tsv --epochs 1 --buckets 16 --units 4 --dim 4", "match test model pairs.tsv"),
        ("docs train topics.txt --epochs 1 --dim 4", "docs infer model topics.txt"),
    ] {
        folder.run(&format!("{job} -o model --device cpu"), 0);
        let told = run(&folder, &format!("{uses} --device cuda"), "FAIL=cuLaunchKernel:719", 1);
        assert_says(told, &["failed to launch a kernel", "--device cpu"]);
        if !job.starts_with("docs") {
            for failure in ["FAIL=cuLaunchKernel:2:9", "FAIL=cuMemAlloc_v2:2:1", "MEMORY=100"] {
                assert_says(
                    run(&folder, &format!("{job} -o other --device cuda"), failure, 1),
                    &["out of memory"],
                );
                assert!(!folder.path("other").exists());
            }
        }
    }
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn the_held_out_pass_is_cut_into_launches_as_short_as_training_s() {
    let folder = simulated();
    let text = "a b c d\n".repeat(102);
    folder.write("one-span.txt", &text);
    folder.write("held.txt", text.repeat(12));
    // Settings at which one aggregate is a launch's worth for a block. It takes under 2 million instructions.
    let train =
        "train one-span.txt --sample 0 --epochs 1 --window 999 --lr 0.001 --holdout held.txt --device cuda";
    assert_says(run(&folder, train, "WATCHDOG=2000000", 0), &["holdout loss"]);
    assert_says(run(&folder, train, "WATCHDOG=200000", 1), &["display", "CUDA error 702"]);
}

#[test]
#[ignore = "needs the CUDA simulator"]
fn a_gpu_with_little_memory_streams_the_corpus_and_with_less_refuses_the_model() {
    let folder = simulated();
    let message = run(&folder, &format!("{TRAIN} --device cuda"), "MEMORY=20000", 1);
    assert_says(message, &["a model of 24 × 128 needs", "has 17.5 kB free", "--device cpu"]);

    // The ids alone take 60,000 bytes.
    run(&folder, &format!("{TRAIN} --dim 24 --arch cbow --device cuda"), "MEMORY=50000", 0);
    assert_knows_the_topics(&Embeddings::open(folder.path("topics.w2v")).unwrap());
}
