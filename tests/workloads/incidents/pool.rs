// A pool with no work. One thread awaits a job, and the others the mutex around the queue.
use std::sync::{mpsc, Arc, Mutex};
use std::thread;

fn main() {
    let (_jobs, queue) = mpsc::channel::<()>();
    let queue = Arc::new(Mutex::new(queue));
    let workers: Vec<_> = (0..8)
        .map(|_| {
            let queue = Arc::clone(&queue);
            thread::spawn(move || while queue.lock().unwrap().recv().is_ok() {})
        })
        .collect();
    println!("ready");
    for worker in workers {
        worker.join().unwrap();
    }
}
