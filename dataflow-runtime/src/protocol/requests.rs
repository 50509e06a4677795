//! Questions from the other processes of a cluster to process 0, which do not wait for its workers.

use std::io;
use std::sync::Arc;

pub(crate) type Answer = Arc<dyn Fn(&[u8]) -> Vec<u8> + Send + Sync>;

pub(crate) trait Requests: Send + Sync {
    /// Blocks until process 0 has answered, or the cluster has failed.
    fn ask(&self, request: &[u8]) -> io::Result<Vec<u8>>;

    /// On process 0: says how to answer from now on.
    fn serve(&self, answer: Option<Answer>);
}
