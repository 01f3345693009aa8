//! The table of requests under loom: one may be lost, but none is ever mixed with another.

mod common;
module_files!("../../..", loom);

use loom::{sync::Arc, thread};
use store::requests::{key, Request, Requests, SET_WORDS};

fn request(number: u64) -> Request {
    Request { asker: number, time: number, delay_ns: number }
}

fn key_of(number: u64) -> u64 {
    key(8 * number as usize, 0x1000)
}

#[test]
fn a_request_that_is_given_up_while_it_is_taken_is_whole_or_gone() {
    loom::model(|| {
        let requests = Arc::new(Requests(zeroed(SET_WORDS)));
        (1..=8).for_each(|number| requests.put(key_of(number), request(number)).unwrap());
        let shared = requests.clone();
        let newcomer = thread::spawn(move || shared.put(key_of(9), request(9)));
        let oldest = requests.take(key_of(1));
        let was_put = newcomer.join().unwrap();
        assert!(oldest.is_none_or(|oldest| oldest == request(1)));
        assert_eq!(requests.take(key_of(9)), was_put.map(|()| request(9)));
        assert_eq!(requests.take(key_of(1)), None);
    });
}

#[test]
fn a_later_request_replaces_an_earlier_one_unless_its_function_differs() {
    loom::model(|| {
        let requests = Requests(zeroed(SET_WORDS));
        for number in [1, 2] {
            requests.put(key(64, 0x1000), request(number)).unwrap();
        }
        assert_eq!(requests.take(key(64, 0x2000)), None);
        assert_eq!([0; 2].map(|_| requests.take(key(64, 0x1000))), [Some(request(2)), None]);
    });
}
